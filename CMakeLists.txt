cmake_minimum_required(VERSION 3.25)
include(cmake/Version.cmake)
project(cullkit VERSION ${CULLKIT_VERSION} LANGUAGES NONE
        DESCRIPTION "Exact, fast post-processing for object detectors")

option(CULLKIT_CUDA "Build the CUDA back end" ON)
option(CULLKIT_STATIC "Build a static library in place of the shared one" OFF)
option(CULLKIT_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

include(cmake/Dependencies.cmake)
include(GNUInstallDirs)

# Fused multiply-adds would make overlaps differ between devices and from the documented formula.
# nvcc gets its standard as a flag, since CMake before 3.25.2 would turn 20 into 17.
add_compile_options(
  "$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-ffp-contract=off>"
  "$<$<COMPILE_LANGUAGE:CUDA>:-std=c++20;--fmad=false;-Xfatbin=-compress-all;-Xcompiler=-Wall,-ffp-contract=off>")

if(CULLKIT_STATIC)
  add_library(cullkit STATIC)
  include(cmake/Static.cmake)
else()
  add_library(cullkit SHARED)
endif()
target_sources(cullkit PRIVATE
  src/api/class_nms.cpp
  src/api/context.cpp
  src/api/detect.cpp
  src/api/managed_tensor.cpp
  src/api/nms.cpp
  src/api/overlap.cpp
  src/api/pool.cpp
  src/api/soft_nms.cpp
  src/api/sort.cpp
  src/api/status.cpp
  src/api/tvm_filter.cpp
  src/api/tvm_nms.cpp
  src/api/unpool.cpp
  src/core/cpu/device.cpp
  src/core/tensor.cpp
  src/front/cpu/class_nms.cpp
  src/front/cpu/detect.cpp
  src/front/cpu/tvm.cpp
  src/nms/cpu/nms.cpp
  src/nms/cpu/pairs.cpp
  src/nms/cpu/soft.cpp
  src/pool/arrange.cpp
  src/pool/axis.cpp
  src/pool/cpu/backward.cpp
  src/pool/cpu/forward.cpp
  src/pool/cpu/unpool.cpp
  src/sort/cpu/sort.cpp
  src/sort/row_axes.cpp)
add_library(cullkit::cullkit ALIAS cullkit)

if(CULLKIT_CUDA)
  target_sources(cullkit PRIVATE
    src/core/cuda/device.cu
    src/front/cuda/class_nms.cu
    src/front/cuda/detect.cu
    src/front/cuda/tvm.cu
    src/nms/cuda/lists.cu
    src/nms/cuda/nms.cu
    src/nms/cuda/pairs.cu
    src/nms/cuda/soft.cu
    src/pool/cuda/argmax.cu
    src/pool/cuda/average.cu
    src/pool/cuda/backward.cu
    src/pool/cuda/forward.cu
    src/pool/cuda/max.cu
    src/pool/cuda/unpool.cu
    src/sort/cuda/radix.cu
    src/sort/cuda/sort.cu)
  # The namespace keeps a static build apart from a program's own CUB.
  target_compile_definitions(cullkit PRIVATE CULL_WITH_CUDA
    $<$<COMPILE_LANGUAGE:CUDA>:THRUST_CUB_WRAPPED_NAMESPACE=cull>)
else()
  target_sources(cullkit PRIVATE src/core/no_cuda.cpp)
endif()

target_include_directories(cullkit
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  PRIVATE src)
target_include_directories(cullkit SYSTEM
  PUBLIC $<BUILD_INTERFACE:${DLPACK_INCLUDE_DIR}>
  PRIVATE ${HIGHWAY_INCLUDE_DIR})
# Allowing for traps, GCC vectorises a loop with conditional float arithmetic only for AVX-512.
target_compile_options(cullkit PRIVATE
  "$<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition;-fno-trapping-math>")

set(exports ${PROJECT_SOURCE_DIR}/src/api/exports.map)
target_link_options(cullkit PRIVATE
  LINKER:--version-script=${exports} LINKER:--no-undefined LINKER:-z,nodelete)
set_target_properties(cullkit PROPERTIES
  LINK_DEPENDS ${exports}
  CUDA_RUNTIME_LIBRARY Static
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR})

include(cmake/Install.cmake)

if(CULLKIT_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()

if(CULLKIT_CUDA AND CULLKIT_TESTS)
  add_library(sort_peers MODULE EXCLUDE_FROM_ALL benchmarks/sort_peers.cu)
endif()
