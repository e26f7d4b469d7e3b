add_executable(digest digest.cpp)
target_link_libraries(digest PRIVATE recorded_cases)

# baselines.sh compiles this by itself. The target gives clang-tidy a command.
add_library(baseline OBJECT EXCLUDE_FROM_ALL baseline.cpp)
target_compile_definitions(baseline PRIVATE BASELINE=INT64_MAX)
target_include_directories(baseline PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
target_include_directories(baseline SYSTEM PRIVATE ${HIGHWAY_INCLUDE_DIR})
target_link_libraries(baseline PRIVATE cullkit)

# check.sh builds and runs programs for this machine.
if(CULLKIT_INSTALL AND NOT CMAKE_CROSSCOMPILING)
  add_test(NAME installed_prefix
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR})
endif()
