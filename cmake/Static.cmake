# An archive does not record its dependencies, so the CMake package and the .pc file name them.

set(runtimes -lstdc++ -lm -lpthread)
if(CULLKIT_CUDA)
  find_library(CUDART_STATIC_LIBRARY cudart_static REQUIRED ${no_cache}
               HINTS ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES} ${nvcc_dir}/../lib)
  # In conda the link to it lies beside another libstdc++, which must stay off the search path.
  file(REAL_PATH ${CUDART_STATIC_LIBRARY} cudart)
  cmake_path(GET cudart PARENT_PATH cudart_dir)
  list(PREPEND runtimes -L${cudart_dir} -lcudart_static -ldl -lrt)
endif()

target_link_libraries(cullkit INTERFACE ${runtimes})
list(JOIN runtimes " " pkgconfig_private_libs)
set_target_properties(cullkit PROPERTIES POSITION_INDEPENDENT_CODE ON)

# With -flto, only the same compiler could link the archive, and it might inline the library's
# arithmetic into a caller that has other floating-point flags.
target_compile_options(cullkit PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-lto>)
