# Finds the compilers for the CPU and what the tests need, or stops and names the package.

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
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 11)
  cullkit_missing("g++ 11 or later, not ${CMAKE_CXX_COMPILER_VERSION}" g++-11 gxx
                  "Then set CC, CXX and CUDAHOSTCXX to it, in a new build folder.")
elseif(CMAKE_CXX_COMPILER_ID STREQUAL Clang AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 14)
  cullkit_missing("clang 14 or later, not ${CMAKE_CXX_COMPILER_VERSION}" clang-14 clangxx
                  "Then set CC, CXX and CUDAHOSTCXX to it, in a new build folder.")
endif()

# A parent project may look for other files under the same names.
set(no_cache "")
if(NOT PROJECT_IS_TOP_LEVEL)
  set(no_cache NO_CACHE)
endif()

if(CULLKIT_TESTS)
  find_path(CMOCKA_INCLUDE_DIR cmocka.h ${no_cache})
  find_library(CMOCKA_LIBRARY cmocka ${no_cache})
  if(NOT CMOCKA_INCLUDE_DIR OR NOT CMOCKA_LIBRARY)
    cullkit_missing("cmocka for its tests" libcmocka-dev cmocka "Or pass -DCULLKIT_TESTS=OFF.")
  endif()
endif()
