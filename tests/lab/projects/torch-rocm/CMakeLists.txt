# Finds ROCm with the CMake files of a PyTorch release, which TORCH_CMAKE names.
cmake_minimum_required(VERSION 3.18)
project(demo CXX C)

option(USE_ROCM "" ON)
if(USE_ROCM)
  include(${TORCH_CMAKE}/public/utils.cmake)
  include(${TORCH_CMAKE}/public/LoadHIP.cmake)
endif()
