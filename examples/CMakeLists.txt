# Also builds on its own, against an installed cullkit.
cmake_minimum_required(VERSION 3.25)
project(cullkit_examples LANGUAGES C CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(cullkit 1 REQUIRED)
endif()

foreach(example detect draw_masks draw_nms)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE cullkit::cullkit)
endforeach()

add_executable(detect_frames detect_frames.cpp)
target_compile_features(detect_frames PRIVATE cxx_std_17)
target_link_libraries(detect_frames PRIVATE cullkit::cullkit)

add_executable(load_at_run_time load_at_run_time.c)
target_include_directories(load_at_run_time SYSTEM PRIVATE
  $<TARGET_PROPERTY:cullkit::cullkit,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(load_at_run_time PRIVATE ${CMAKE_DL_LIBS})
