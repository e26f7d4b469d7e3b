# Finds nvcc, and sets nvcc_version, and nvcc_architectures: those from sm_75 on that it knows.

# Under pip, NVIDIA's wheels are build requirements, and site-packages is on the search path.
find_program(CMAKE_CUDA_COMPILER NAMES $ENV{CUDACXX} nvcc
             PATH_SUFFIXES nvidia/cu13/bin PATHS /usr/local/cuda/bin)

function(cullkit_refuse_nvcc problem)
  unset(CMAKE_CUDA_COMPILER CACHE)  # so that the next run reads CUDACXX
  message(FATAL_ERROR "${problem}. " [[
Install a toolkit from NVIDIA or conda-forge, and set CUDACXX to its nvcc. With driver 580 or later, this is enough:
  python3 -m pip install --target nvidia "cuda-toolkit[nvcc,cccl]==13.2.*"
  export CUDACXX=$PWD/nvidia/nvidia/cu13/bin/nvcc
Or pass -DCULLKIT_CUDA=OFF for a library without GPU support.]])
endfunction()

if(NOT CMAKE_CUDA_COMPILER)
  cullkit_refuse_nvcc("cullkit needs nvcc from CUDA 12.4 or later")
endif()

execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE nvcc_says
                COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCH "release (([0-9]+)\\.[0-9]+)" nvcc_says "${nvcc_says}")
set(nvcc_version ${CMAKE_MATCH_1})
set(nvcc_major ${CMAKE_MATCH_2})
if(nvcc_version VERSION_LESS 12.4)
  cullkit_refuse_nvcc("cullkit needs CUDA 12.4 or later, and ${CMAKE_CUDA_COMPILER} is ${nvcc_version}")
endif()

execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE nvcc_says)
string(REGEX MATCHALL "[0-9]+" nvcc_architectures "${nvcc_says}")
set(too_old_architecture "^([1-6][0-9]|7[0-4])([^0-9]|$)")
list(FILTER nvcc_architectures EXCLUDE REGEX ${too_old_architecture})
list(SORT nvcc_architectures COMPARE NATURAL)

# The variable that is set below would hide these from the first configuration.
if(NOT DEFINED CMAKE_CUDA_FLAGS)
  set(CMAKE_CUDA_FLAGS "$ENV{CUDAFLAGS} ${CMAKE_CUDA_FLAGS_INIT}")
endif()
# In the wheels the libraries are in lib/, but nvcc looks in lib64/.
cmake_path(GET CMAKE_CUDA_COMPILER PARENT_PATH nvcc_dir)
if(NOT CMAKE_CROSSCOMPILING)
  string(APPEND CMAKE_CUDA_FLAGS " -L${nvcc_dir}/../lib")
endif()

# Some systems patch this clash away, so only a trial can tell.
if(nvcc_version VERSION_LESS 13.2 AND NOT CMAKE_CUDA_COMPILER_LOADED)
  separate_arguments(trial_flags UNIX_COMMAND "${CMAKE_CUDA_FLAGS}")
  set(host $ENV{CUDAHOSTCXX} ${CMAKE_CUDA_HOST_COMPILER})
  list(TRANSFORM host PREPEND -ccbin=)
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} ${host} ${trial_flags} -x cu -ptx /dev/null
                          -o ${PROJECT_BINARY_DIR}/trial.ptx
                  ERROR_VARIABLE nvcc_says OUTPUT_QUIET)
  if(nvcc_says MATCHES "mathcalls.h[^\n]*exception specification is incompatible")
    cullkit_refuse_nvcc("CUDA ${nvcc_version}'s headers clash with this glibc's, which needs CUDA 13.2 or later")
  endif()
endif()
