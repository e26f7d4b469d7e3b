# The install checks test packaging. Other builds test the optimised code, which takes far longer to compile.
set(CMAKE_CXX_FLAGS_RELEASE "-O0 -DNDEBUG" CACHE STRING "")
set(CMAKE_CUDA_FLAGS_RELEASE "-O0 -DNDEBUG --Ofast-compile=max" CACHE STRING "")
