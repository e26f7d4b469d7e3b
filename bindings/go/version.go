package cullkit

import (
	"fmt"

	"cullkit/internal/raw"
)

// Version gives the version of the loaded C library.
func Version() (major, minor, patch int) {
	version := int(raw.Cull_version())
	return version / 10000, version / 100 % 100, version % 100
}

func checkVersion(major, minor, patch int) error {
	if major == neededMajor && minor >= neededMinor {
		return nil
	}
	return &Error{ErrUnsupported, fmt.Sprintf(
		"libcullkit %d.%d.%d is loaded: install %d.%d or a later %[4]d.x",
		major, minor, patch, neededMajor, neededMinor)}
}
