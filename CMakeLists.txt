cmake_minimum_required(VERSION 3.20...4.0)
project(fastmil LANGUAGES CXX)

# pip builds the Python extensions; CMake on its own builds the benchmark and test binaries.
option(FASTMIL_WERROR "Treat compiler warnings as errors" OFF)
option(FASTMIL_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Link-time optimisation would mix the code of different instruction sets.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  message(FATAL_ERROR "fastmil needs GCC or Clang: its kernels use their vector extensions")
endif()

if(WIN32)
  add_compile_definitions(_CRT_SECURE_NO_WARNINGS)  # for getenv
endif()
if(MINGW)
  add_compile_definitions(MS_WIN64)  # which Python's headers define only for MSVC
  add_link_options(-static)  # users have no MinGW libraries
endif()

add_library(fastmil_warnings INTERFACE)
target_compile_options(fastmil_warnings INTERFACE
  -Wall -Wextra -Wshadow $<$<BOOL:${FASTMIL_WERROR}>:-Werror>)
if(FASTMIL_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -O1 -g1)
  add_link_options(-fsanitize=address,undefined)
endif()

if(SKBUILD)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module NumPy)
else()
  find_package(Python REQUIRED COMPONENTS Interpreter)
endif()
include(cpp/cmake/PinnedEigen.cmake)

add_subdirectory(cpp)
if(SKBUILD)
  add_subdirectory(cpp/bindings)
  add_subdirectory(python)
else()
  add_subdirectory(bench/cpp)
  add_subdirectory(tests/cpp)
endif()
