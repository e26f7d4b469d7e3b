include(lists.cmake)

# The oracle tests once more, as makers of problems, with their calls sent through recording.cpp.
add_library(problem_makers OBJECT)
foreach(source IN LISTS maker_sources)
  string(MAKE_C_IDENTIFIER ${source} name)
  target_sources(problem_makers PRIVATE ../${source})
  set_source_files_properties(../${source} PROPERTIES COMPILE_DEFINITIONS main=main_of_${name})
endforeach()
target_link_libraries(problem_makers PRIVATE test_support)
set_target_properties(problem_makers PROPERTIES EXPORT_COMPILE_COMMANDS OFF)  # lint each file once

add_library(recorded_cases STATIC recording.cpp replay.cpp $<TARGET_OBJECTS:problem_makers>)
target_link_libraries(recorded_cases PUBLIC test_support)
list(TRANSFORM wrapped_functions PREPEND LINKER:--wrap=)
target_link_options(recorded_cases PUBLIC ${wrapped_functions})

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
