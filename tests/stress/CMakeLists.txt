# The oracle tests once more, as makers of problems, with their calls sent through recording.cpp.
add_library(problem_makers OBJECT)
foreach(test nms/test_nms_properties soft_nms/test_soft_nms overlap/test_overlap detect/test_detect
             dialects/test_class_nms dialects/test_tvm sort/test_sort_properties
             pool/test_pool_properties pool/test_pool_unpool)
  string(MAKE_C_IDENTIFIER ${test} name)
  target_sources(problem_makers PRIVATE ../${test}.c)
  set_source_files_properties(../${test}.c PROPERTIES COMPILE_DEFINITIONS main=main_of_${name})
endforeach()
target_link_libraries(problem_makers PRIVATE test_support)
set_target_properties(problem_makers PROPERTIES EXPORT_COMPILE_COMMANDS OFF)  # lint each file once

add_library(recorded_cases STATIC recording.cpp replay.cpp $<TARGET_OBJECTS:problem_makers>)
target_link_libraries(recorded_cases PUBLIC test_support)
foreach(operator nms soft_nms overlap detect class_nms tvm_filter tvm_nms sort pool unpool)
  target_link_options(recorded_cases PUBLIC
    LINKER:--wrap=cull_${operator}_create,--wrap=cull_${operator}_run
    LINKER:--wrap=cull_${operator}_backward_run)
endforeach()

cullkit_test(stress test_stress.cpp cpu cuda)
target_sources(test_stress PRIVATE heap.cpp)
target_link_libraries(test_stress PRIVATE recorded_cases)
if(CULLKIT_CUDA)
  target_compile_definitions(test_stress PRIVATE WITH_CUDA)
  link_cuda_runtime(test_stress)
  set_tests_properties(stress.cuda PROPERTIES RUN_SERIAL ON)  # it watches the GPU's free memory
endif()

# Needs Clang: see sanitize.sh.
add_executable(fuzz EXCLUDE_FROM_ALL fuzz.cpp)
target_link_libraries(fuzz PRIVATE recorded_cases)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
