add_library(sort_peers MODULE EXCLUDE_FROM_ALL sort_peers.cu)
