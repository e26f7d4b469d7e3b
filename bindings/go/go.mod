module cullkit

go 1.22
