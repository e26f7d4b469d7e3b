# Finds the headers of Highway and DLPack, or else fetches them from conda-forge.

function(cullkit_check_highway is_recent folder)
  file(GLOB headers ${folder}/hwy/base.h ${folder}/hwy/highway.h)  # either may have the version
  set(lines "")
  foreach(header IN LISTS headers)
    file(STRINGS ${header} found REGEX "^#define HWY_(MAJOR|MINOR|PATCH) ")
    list(APPEND lines ${found})
  endforeach()
  string(REGEX MATCHALL "[0-9]+" version "${lines}")
  list(JOIN version . version)
  if(version VERSION_LESS 1.0.3)
    set(${is_recent} FALSE PARENT_SCOPE)
  endif()
endfunction()

set(fetched ${PROJECT_BINARY_DIR}/fetched)
macro(cullkit_find_headers)
  find_path(HIGHWAY_INCLUDE_DIR hwy/highway.h VALIDATOR cullkit_check_highway ${no_cache} ${ARGN})
  find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h ${no_cache} ${ARGN})
endmacro()
cullkit_find_headers()

if(NOT HIGHWAY_INCLUDE_DIR OR NOT DLPACK_INCLUDE_DIR)
  if(NOT EXISTS ${fetched}/include)
    # Under pip this is the build's own Python, which has py-rattler.
    find_program(Python_EXECUTABLE python3 NO_CACHE)
    message(STATUS "Fetching the headers of Highway and DLPack from conda-forge")
    execute_process(COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_LIST_DIR}/fetch_headers.py ${fetched}
                    RESULT_VARIABLE failed ERROR_VARIABLE reason OUTPUT_QUIET)
    if(failed)
      string(REGEX MATCH "[^\n]*\n$" reason "${failed}\n${reason}")
      message(FATAL_ERROR
        "cullkit needs the headers of DLPack, and of Highway 1.0.3 or later (Ubuntu 22.04 has 0.16). "
        "Install libdlpack-dev and libhwy-dev (Debian 12, Ubuntu 24.04), or run\n"
        "  python3 -m pip install py-rattler\n"
        "and the build fetches both from conda-forge. That has failed now:\n  ${reason}")
    endif()
  endif()
  cullkit_find_headers(PATHS ${fetched}/include NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
endif()

# Each goes alone into a folder, so that none of its neighbours gets on the include path.
set(highway_dir ${PROJECT_BINARY_DIR}/highway)
file(MAKE_DIRECTORY ${highway_dir})
file(CREATE_LINK ${HIGHWAY_INCLUDE_DIR}/hwy ${highway_dir}/hwy SYMBOLIC)

set(deps_dir ${PROJECT_BINARY_DIR}/deps)
set(dlpack_header ${DLPACK_INCLUDE_DIR}/dlpack/dlpack.h)
file(READ ${dlpack_header} dlpack_text)
if(dlpack_text MATCHES "#define DLPACK_MAJOR_VERSION")
  configure_file(${dlpack_header} ${deps_dir}/dlpack/dlpack.h COPYONLY)
else()
  configure_file(cmake/old_dlpack.h.in ${deps_dir}/dlpack/dlpack.h @ONLY)
endif()
