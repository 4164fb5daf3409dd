# The kind of test that FBGEMM makes.
cmake_minimum_required(VERSION 3.18)
project(demo CXX C)

if(USE_FBGEMM)
  include(CheckCXXCompilerFlag)
  check_cxx_compiler_flag(-mavx512f HAS_FLAG)
  if(NOT HAS_FLAG)
    message(FATAL_ERROR "the flag test failed")
  endif()
endif()
