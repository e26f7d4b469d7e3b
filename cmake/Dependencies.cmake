# Finds what the build needs, or stops and names the package that has it.

function(cullkit_missing what debian conda)
  message(FATAL_ERROR "cullkit needs ${what}. Install ${debian} (Debian, Ubuntu) or ${conda} "
                      "(conda-forge). ${ARGN}")
endfunction()

include(CheckLanguage)
check_language(CXX)
if(NOT CMAKE_CXX_COMPILER)
  cullkit_missing("a C++20 compiler" g++ gxx)
endif()
enable_language(C CXX)

find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h)
if(NOT DLPACK_INCLUDE_DIR)
  cullkit_missing("the DLPack header" libdlpack-dev dlpack)
endif()

find_path(HIGHWAY_INCLUDE_DIR hwy/highway.h)
if(NOT HIGHWAY_INCLUDE_DIR)
  cullkit_missing("Highway's headers" libhwy-dev libhwy)
endif()

if(CULLKIT_TESTS)
  find_path(CMOCKA_INCLUDE_DIR cmocka.h)
  find_library(CMOCKA_LIBRARY cmocka)
  if(NOT CMOCKA_INCLUDE_DIR OR NOT CMOCKA_LIBRARY)
    cullkit_missing("cmocka for its tests" libcmocka-dev cmocka "Or pass -DCULLKIT_TESTS=OFF.")
  endif()
endif()

if(CULLKIT_CUDA)
  # Under pip, NVIDIA's wheels are build requirements, and site-packages is on the prefix path.
  find_program(CMAKE_CUDA_COMPILER NAMES $ENV{CUDACXX} nvcc
               PATH_SUFFIXES nvidia/cu13/bin PATHS /usr/local/cuda/bin)
  if(NOT CMAKE_CUDA_COMPILER)
    cullkit_missing("nvcc from CUDA 13" "NVIDIA's cuda-toolkit-13-0" "cuda-nvcc=13.0"
                    "Or pass -DCULLKIT_CUDA=OFF for a library without GPU support.")
  endif()
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90 CACHE STRING "GPU architectures to build for")
  endif()
  # In the wheels the libraries are in lib/, but nvcc looks in lib64/.
  cmake_path(GET CMAKE_CUDA_COMPILER PARENT_PATH nvcc_dir)
  string(APPEND CMAKE_CUDA_FLAGS " -L${nvcc_dir}/../lib")
  enable_language(CUDA)
  if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 13)
    cullkit_missing("CUDA 13, not ${CMAKE_CUDA_COMPILER_VERSION}" "NVIDIA's cuda-toolkit-13-0"
                    "cuda-nvcc=13.0")
  endif()
endif()
