# Each test_NAME.c is a program, and every other C file is support that any program may use.
file(GLOB_RECURSE support RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.c)
list(FILTER support EXCLUDE REGEX "^(abi|install)/")
set(programs ${support})
list(FILTER programs INCLUDE REGEX "(^|/)test_[^/]*$")
list(REMOVE_ITEM support ${programs})

add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC .)
target_include_directories(test_support SYSTEM PUBLIC ${CMOCKA_INCLUDE_DIR})
target_link_libraries(test_support PUBLIC cullkit ${CMOCKA_LIBRARY} m)

# Builds one test program and runs it on each back end: cuda, cpu, or one of the CPU's SIMD targets.
function(cullkit_test name source)
  add_executable(test_${name} ${source})
  target_link_libraries(test_${name} PRIVATE test_support)
  foreach(back_end IN LISTS ARGN)
    set(test ${name}.${back_end})
    add_test(NAME ${test} COMMAND test_${name} $<IF:$<STREQUAL:${back_end},cuda>,cuda,cpu>)
    set_tests_properties(${test} PROPERTIES SKIP_RETURN_CODE 77)
    if(NOT back_end MATCHES "^(cpu|cuda)$")
      set_tests_properties(${test} PROPERTIES ENVIRONMENT CULLKIT_MAX_ISA=${back_end})
    endif()
  endforeach()
endfunction()

function(link_cuda_runtime program)
  target_include_directories(${program} SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
  target_link_directories(${program} PRIVATE ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES})
  target_link_libraries(${program} PRIVATE cudart_static dl pthread rt stdc++)
endfunction()

foreach(source IN LISTS programs)
  string(REGEX REPLACE "^(.*/)?test_(.*)\\.c$" "\\2" name ${source})
  file(STRINGS ${source} wants_simd_targets REGEX "ctest: every SIMD target")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  if(wants_simd_targets)
    cullkit_test(${name} ${source} baseline avx2 avx512 cuda)
  elseif(NOT name MATCHES "_cuda$")
    cullkit_test(${name} ${source} cpu cuda)
  elseif(CULLKIT_CUDA)
    cullkit_test(${name} ${source} cuda)
    link_cuda_runtime(test_${name})
  endif()
endforeach()
set_tests_properties(vectors.cpu vectors.cuda PROPERTIES
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/vectors)

# The wrapped functions count a one-call form's allocations and waits.
cullkit_test(cpp "cpp/test_operators.cpp;cpp/test_one_call.cpp" cpu cuda)
target_link_options(test_cpp PRIVATE LINKER:--wrap=cull_buffer_create,--wrap=cull_stream_wait)
target_compile_options(test_cpp PRIVATE -O0)  # which compiles several times as fast

add_executable(test_core core/test_core.cpp ${PROJECT_SOURCE_DIR}/src/core/tensor.cpp)
target_include_directories(test_core PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(test_core PRIVATE test_support)
add_test(NAME core COMMAND test_core)

set(cpu_core ${PROJECT_SOURCE_DIR}/src/core/cpu)
add_executable(test_threads core/test_threads.cpp ${cpu_core}/cores.cpp ${cpu_core}/thread_pool.cpp)
target_include_directories(test_threads PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(test_threads PRIVATE test_support pthread)
add_test(NAME threads COMMAND test_threads)

add_subdirectory(abi)
add_subdirectory(stress)
if(CULLKIT_CUDA)
  add_subdirectory(gpu)
endif()

add_subdirectory(install)
