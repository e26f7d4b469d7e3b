if(CMAKE_VERSION VERSION_LESS 3.25)
  message(FATAL_ERROR "cullkit needs CMake 3.25 or later, not ${CMAKE_VERSION}. Get it with\n"
                      "  python3 -m pip install cmake\nand put pip's bin folder first on the PATH.")
endif()
cmake_minimum_required(VERSION 3.25)
include(cmake/Version.cmake)
# No VERSION, which CMake would also give to a parent project that has none.
project(cullkit LANGUAGES NONE DESCRIPTION "Exact, fast post-processing for object detectors")

option(CULLKIT_CUDA "Build the CUDA back end" ON)
option(CULLKIT_LOCAL_GPU "Build for this machine's GPUs alone, if it has any" OFF)
option(CULLKIT_STATIC "Build a static library in place of the shared one" OFF)
option(CULLKIT_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(CULLKIT_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()
set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

include(cmake/Dependencies.cmake)
include(cmake/Headers.cmake)
if(CULLKIT_CUDA)
  include(cmake/Cuda.cmake)
  include(cmake/Architectures.cmake)
endif()
include(cmake/Flags.cmake)

if(CULLKIT_STATIC)
  add_library(cullkit STATIC)
  include(cmake/Static.cmake)
else()
  add_library(cullkit SHARED)
  target_link_libraries(cullkit PRIVATE ${exact_link_flags} pthread)
endif()
add_library(cullkit::cullkit ALIAS cullkit)

# Slow files go first and src/api last, so that no core idles at the end of a build.
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS src/*.cu)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
list(REVERSE sources)
list(PREPEND sources ${kernels})
if(CULLKIT_CUDA)
  list(FILTER sources EXCLUDE REGEX "/no_cuda\\.cpp$")
  target_include_directories(cullkit SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
  # The namespace keeps a static build apart from a program's own CUB.
  target_compile_definitions(cullkit PRIVATE CULL_WITH_CUDA
    $<$<COMPILE_LANGUAGE:CUDA>:THRUST_CUB_WRAPPED_NAMESPACE=cull>)
  set_source_files_properties(src/core/cuda/support.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
    COMPILE_DEFINITIONS "CULL_CUDA_BUILD=\"${cuda_build}\";CULL_CUDA_CODE=${cuda_code}")
else()
  list(FILTER sources EXCLUDE REGEX "/cuda/[^/]*$")
endif()
target_sources(cullkit PRIVATE ${sources})

# BEFORE, since a parent project's folders may have headers of the same names.
target_include_directories(cullkit BEFORE
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  PRIVATE src)
target_include_directories(cullkit SYSTEM
  PUBLIC $<BUILD_INTERFACE:${deps_dir}>
  PRIVATE ${highway_dir})
# Allowing for traps, GCC vectorises a loop with conditional float arithmetic only for AVX-512.
target_compile_options(cullkit PRIVATE
  "$<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition;-fno-trapping-math>")

# Most C++ files take longer to read these than to compile themselves.
foreach(header algorithm array cmath functional memory span sstream vector)
  target_precompile_headers(cullkit PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:<${header}$<ANGLE-R>>")
endforeach()

set(exports ${PROJECT_SOURCE_DIR}/src/api/exports.map)
target_link_options(cullkit PRIVATE
  LINKER:--version-script=${exports} LINKER:--no-undefined LINKER:-z,nodelete)
set_target_properties(cullkit PROPERTIES
  LINK_DEPENDS ${exports}
  CUDA_RUNTIME_LIBRARY Static
  VERSION ${CULLKIT_VERSION}
  SOVERSION ${CULLKIT_VERSION_MAJOR})

if(CULLKIT_INSTALL)
  include(cmake/Install.cmake)
endif()

if(CULLKIT_TESTS)
  enable_testing()
  link_libraries(${exact_link_flags})
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()

if(CULLKIT_CUDA AND CULLKIT_TESTS)
  add_subdirectory(benchmarks)
endif()

# nvcc's -O is for the host's part of a file, which only chooses kernels: -O3 is not worth its time.
# This comes after the subdirectories, so that the benchmarks' peers keep -O3.
string(REPLACE -O3 -O1 CMAKE_CUDA_FLAGS_RELEASE "${CMAKE_CUDA_FLAGS_RELEASE}")

# A parent project without a build type would otherwise get a library that is not optimised.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  string(APPEND CMAKE_CXX_FLAGS " ${CMAKE_CXX_FLAGS_RELEASE}")
  string(APPEND CMAKE_CUDA_FLAGS " ${CMAKE_CUDA_FLAGS_RELEASE}")
endif()
