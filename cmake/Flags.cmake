# Keeps results exact and the library whole under the flags of a user or of a parent project. All of
# this holds for cullkit's own directories only.

# Two flags whose opposites only GCC knows are taken out, since clang-tidy reads GCC's commands.
# -Ofast lets a thread store to what another thread owns.
function(cullkit_remove_unsafe_flags variable)
  string(REGEX REPLACE "-Ofast([^-]|$)" "-O3\\1" flags "${${variable}}")
  string(REPLACE -fsingle-precision-constant "" flags "${flags}")
  set(${variable} "${flags}" PARENT_SCOPE)
endfunction()

foreach(configuration "" Release ${CMAKE_BUILD_TYPE} ${CMAKE_CONFIGURATION_TYPES})
  string(TOUPPER _FLAGS_${configuration} suffix)
  string(REGEX REPLACE "_$" "" suffix ${suffix})
  cullkit_remove_unsafe_flags(CMAKE_C${suffix})
  cullkit_remove_unsafe_flags(CMAKE_CXX${suffix})
endforeach()
get_directory_property(inherited_options COMPILE_OPTIONS)
cullkit_remove_unsafe_flags(inherited_options)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "${inherited_options}")

# The rest are overruled. Fused multiply-adds would make overlaps differ between devices and from
# the documented formula. The export list can only show symbols that are not hidden.
set(host_flags -fno-fast-math -ffp-contract=off -fvisibility=default)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  list(APPEND host_flags -mfpmath=sse)
endif()
list(JOIN host_flags " " spaced_flags)
list(JOIN host_flags "," comma_flags)

# SHELL: keeps CMake from dropping a flag that a parent project gave too, and then overruled.
# nvcc gets its standard as a flag, since CMake before 3.25.2 would turn 20 into 17. Its objects all
# name their kernels' code alike, which -flto cannot merge.
add_compile_options(
  "$<$<COMPILE_LANGUAGE:C,CXX>:SHELL:${spaced_flags}>"
  "$<$<COMPILE_LANGUAGE:CXX>:SHELL:-std=gnu++20 -fexceptions>"
  "$<$<COMPILE_LANGUAGE:CUDA>:SHELL:--fmad=false --ftz=false --prec-div=true --prec-sqrt=true>"
  "$<$<COMPILE_LANGUAGE:CUDA>:-std=c++20;-Xfatbin=-compress-all>"
  "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=${comma_flags},-fexceptions,-fno-lto>")

# A link with -Ofast or either of these two would add code that turns on flush-to-zero in every
# process that loads the library. Only a later -O cancels -Ofast. These are linked as libraries,
# since link options come before LDFLAGS.
set(exact_link_flags -O3 -fno-fast-math -fno-unsafe-math-optimizations -ffp-contract=off)

# A parent project's warnings, and its -Werror, are for its own code.
if(PROJECT_IS_TOP_LEVEL)
  add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra>"
                      "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall>")
  if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    # nvcc rewrites C++20's designated initialisers in GNU's old form.
    add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wno-gnu-designator>")
  endif()
else()
  add_compile_options(-w)
  add_link_options(-w)
endif()

# Highway compiles a source file by including it again, and the kernels need no device link.
set(CMAKE_UNITY_BUILD OFF)
set(CMAKE_CUDA_SEPARABLE_COMPILATION OFF)
