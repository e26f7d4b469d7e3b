# A peer is timed as its users build it, so the library's lower optimisation level is undone.
set(CMAKE_CUDA_FLAGS_RELEASE "$CACHE{CMAKE_CUDA_FLAGS_RELEASE}")
add_library(sort_peers MODULE EXCLUDE_FROM_ALL sort_peers.cu)
