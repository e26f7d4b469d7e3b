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

# A parent project may look for other files under the same names.
set(no_cache "")
if(NOT PROJECT_IS_TOP_LEVEL)
  set(no_cache NO_CACHE)
endif()

find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h ${no_cache})
if(NOT DLPACK_INCLUDE_DIR)
  cullkit_missing("the DLPack header" libdlpack-dev dlpack)
endif()

find_path(HIGHWAY_INCLUDE_DIR hwy/highway.h ${no_cache})
if(NOT HIGHWAY_INCLUDE_DIR)
  cullkit_missing("Highway's headers" libhwy-dev libhwy)
endif()

if(CULLKIT_TESTS)
  find_path(CMOCKA_INCLUDE_DIR cmocka.h ${no_cache})
  find_library(CMOCKA_LIBRARY cmocka ${no_cache})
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
  set(architectures 75-real 80-real 90)
  set(parent_chose_none FALSE)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    if(PROJECT_IS_TOP_LEVEL)
      set(CMAKE_CUDA_ARCHITECTURES ${architectures} CACHE STRING "GPU architectures to build for")
    else()
      set(parent_chose_none TRUE)
    endif()
  endif()
  # The variable that is set below would hide these from the first configuration.
  if(NOT DEFINED CMAKE_CUDA_FLAGS)
    set(CMAKE_CUDA_FLAGS "$ENV{CUDAFLAGS} ${CMAKE_CUDA_FLAGS_INIT}")
  endif()
  # In the wheels the libraries are in lib/, but nvcc looks in lib64/.
  cmake_path(GET CMAKE_CUDA_COMPILER PARENT_PATH nvcc_dir)
  string(APPEND CMAKE_CUDA_FLAGS " -L${nvcc_dir}/../lib")
  enable_language(CUDA)
  if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 13)
    cullkit_missing("CUDA 13, not ${CMAKE_CUDA_COMPILER_VERSION}" "NVIDIA's cuda-toolkit-13-0"
                    "cuda-nvcc=13.0")
  endif()

  # enable_language has cached nvcc's default, which a parent project's own targets keep.
  if(parent_chose_none)
    set(CULLKIT_NVCC_ARCHITECTURES ${CMAKE_CUDA_ARCHITECTURES} CACHE INTERNAL "nvcc's default")
  endif()
  if(CMAKE_CUDA_ARCHITECTURES STREQUAL "${CULLKIT_NVCC_ARCHITECTURES}")
    set(CMAKE_CUDA_ARCHITECTURES ${architectures})
  endif()
endif()
