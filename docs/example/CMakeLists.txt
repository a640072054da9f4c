cmake_minimum_required(VERSION 3.18)
project(example LANGUAGES CXX)

set(sources main.cpp cpu_backend.cpp)

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
  list(APPEND sources cuda_backend.cu)
endif()

add_executable(example ${sources})
target_compile_features(example PRIVATE cxx_std_17)
