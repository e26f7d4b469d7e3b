# What ./dev gpu-check needs besides the tests. ./dev sets CULLKIT_CUPTI to CUPTI's prefix.
add_executable(faults EXCLUDE_FROM_ALL faults.cu)

if(CULLKIT_CUPTI)
  add_library(probe MODULE EXCLUDE_FROM_ALL probe.cpp)
  target_include_directories(probe SYSTEM PRIVATE
    ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES} ${CULLKIT_CUPTI}/include)
  target_link_libraries(probe PRIVATE ${CULLKIT_CUPTI}/lib/libcupti.so.13)
endif()
