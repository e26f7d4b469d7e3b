# Finds nvcc, and sets nvcc_version, and nvcc_architectures: those from sm_75 on that it knows.

# Under pip, NVIDIA's wheels are build requirements, and site-packages is on the search path.
find_program(CMAKE_CUDA_COMPILER NAMES $ENV{CUDACXX} nvcc
             PATH_SUFFIXES nvidia/cu13/bin PATHS /usr/local/cuda/bin)

set(cuda_remedy [[
Install a later toolkit, such as NVIDIA's cuda-toolkit-12-9 or conda-forge's cuda-nvcc, and set
CUDACXX to its nvcc. With driver 580 or later, this is enough:
  python3 -m pip install --target nvidia "cuda-toolkit[nvcc,cccl]==13.2.*"
  export CUDACXX=$PWD/nvidia/nvidia/cu13/bin/nvcc
Or pass -DCULLKIT_CUDA=OFF for a library without GPU support.]])
if(NOT CMAKE_CUDA_COMPILER)
  message(FATAL_ERROR "cullkit needs nvcc from CUDA 12.4 or later. ${cuda_remedy}")
endif()

execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE nvcc_says
                COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCH "release (([0-9]+)\\.[0-9]+)" nvcc_says "${nvcc_says}")
set(nvcc_version ${CMAKE_MATCH_1})
set(nvcc_major ${CMAKE_MATCH_2})
if(nvcc_version VERSION_LESS 12.4)
  set(too_old ${CMAKE_CUDA_COMPILER})
  unset(CMAKE_CUDA_COMPILER CACHE)  # so that the next run reads CUDACXX
  message(FATAL_ERROR
    "cullkit needs CUDA 12.4 or later, and ${too_old} is ${nvcc_version}. ${cuda_remedy}")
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
