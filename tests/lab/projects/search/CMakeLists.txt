# Makes one of CMake's three searches for CUDA, and prints the version that it takes.
cmake_minimum_required(VERSION 3.18)
project(demo C)

if(SEARCH STREQUAL "cuda-language")
  enable_language(CUDA)
  message(STATUS "taken: ${CMAKE_CUDA_COMPILER_VERSION}")
elseif(SEARCH STREQUAL "find-cuda-toolkit")
  find_package(CUDAToolkit)
  message(STATUS "taken: ${CUDAToolkit_VERSION}")
else()
  find_package(CUDA)
  message(STATUS "taken: ${CUDA_VERSION}")
endif()
