add_executable(digest digest.cpp)
target_link_libraries(digest PRIVATE recorded_cases)

# baselines.sh compiles this by itself. The target gives clang-tidy a command.
add_library(baseline OBJECT EXCLUDE_FROM_ALL baseline.cpp)
target_compile_definitions(baseline PRIVATE BASELINE=INT64_MAX)
target_include_directories(baseline PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
target_include_directories(baseline SYSTEM PRIVATE ${highway_dir})
target_link_libraries(baseline PRIVATE cullkit)

if(CULLKIT_CUDA AND NOT CMAKE_CROSSCOMPILING)
  add_library(old_driver MODULE old_driver.c)
  set_target_properties(old_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1)
  add_test(NAME old_driver COMMAND draw_nms ${CMAKE_CURRENT_BINARY_DIR}/nms.svg)
  set(refusal "the driver of Tesla T4 .sm_75. is for CUDA 11.8, but this cullkit has CUDA .* sm_[0-9]+")
  set_tests_properties(old_driver PROPERTIES
    ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:old_driver>
    PASS_REGULAR_EXPRESSION "${refusal}. Install driver 5[28][05] or later.*Kept 12 of 300 boxes on CPU")
endif()

# check.sh builds and runs programs for this machine.
if(CULLKIT_INSTALL AND NOT CMAKE_CROSSCOMPILING)
  add_test(NAME installed_prefix
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR})
endif()
