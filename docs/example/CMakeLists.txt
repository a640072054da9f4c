cmake_minimum_required(VERSION 3.18)
project(example LANGUAGES CXX)

add_executable(example main.cpp cpu_backend.cpp)
target_compile_features(example PRIVATE cxx_std_17)

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
  target_sources(example PRIVATE cuda_backend.cu)
endif()
