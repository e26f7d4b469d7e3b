add_library(test_support STATIC
  support/harness.c support/tensors.c nms/job.c nms/oracle.c nms/scenes.c
  sort/job.c sort/keys.c sort/oracle.c)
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

set(simd_targets baseline avx2 avx512)
cullkit_test(context test_context.c cpu cuda)
cullkit_test(nms_arguments nms/test_arguments.c cpu cuda)
cullkit_test(nms_cases nms/test_cases.c ${simd_targets} cuda)
cullkit_test(nms_properties nms/test_properties.c ${simd_targets} cuda)
cullkit_test(nms_faces nms/test_faces.c cpu cuda)
cullkit_test(sort_arguments sort/test_arguments.c cpu cuda)
cullkit_test(sort_cases sort/test_cases.c ${simd_targets} cuda)
cullkit_test(sort_properties sort/test_properties.c ${simd_targets} cuda)

if(CULLKIT_CUDA)
  foreach(operator nms sort)
    set(program test_${operator}_cuda)
    cullkit_test(${operator}_cuda ${operator}/test_cuda.c cuda)
    target_include_directories(${program} SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
    target_link_directories(${program} PRIVATE ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES})
    target_link_libraries(${program} PRIVATE cudart_static dl pthread rt stdc++)
  endforeach()
endif()

add_test(NAME installed_prefix
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install/check.sh ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR})
