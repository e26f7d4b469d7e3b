# Also builds on its own, against an installed cullkit.
cmake_minimum_required(VERSION 3.25)
project(cullkit_examples LANGUAGES C)

if(PROJECT_IS_TOP_LEVEL)
  find_package(cullkit 1 REQUIRED)
endif()

add_executable(draw_nms draw_nms.c)
target_link_libraries(draw_nms PRIVATE cullkit::cullkit)
