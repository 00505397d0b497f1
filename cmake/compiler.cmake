# Refuses a compiler that cannot build randnet, and finds out how to talk to one that can. After any
# failed build, pyproject.toml's message says what to install on each system.
#
# Sets: gnu, the prefix of a GCC-style flag; warnings; RANDNET_X86_64 and RANDNET_AARCH64.

set(oldest_GNU 11)
set(oldest_Clang 16)
set(oldest_AppleClang 16)
set(oldest "${oldest_${CMAKE_CXX_COMPILER_ID}}")
if(NOT oldest OR CMAKE_CXX_COMPILER_VERSION VERSION_LESS oldest)
  message(FATAL_ERROR
          "randnet needs GCC ${oldest_GNU}, Clang ${oldest_Clang} or Xcode ${oldest_AppleClang}, or a later "
          "one, but ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}. "
          "Install one, and name it in the environment variable CXX.")
endif()
if(WIN32 AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  message(FATAL_ERROR
          "GCC for Windows misaligns AVX registers on the stack, so randnet would crash. Use Clang.")
endif()

if(MSVC)  # clang-cl
  set(gnu "/clang:")
  set(warnings /W4)
  # scikit-learn and others bring their own msvcp140.dll. The first to load serves the whole
  # process, and an older one crashes in std::mutex.
  set(CMAKE_MSVC_RUNTIME_LIBRARY MultiThreaded)
else()
  set(gnu "")
  set(warnings -Wall -Wextra)
endif()

list(LENGTH CMAKE_OSX_ARCHITECTURES architectures)
if(architectures GREATER 1)
  message(FATAL_ERROR "randnet is built for one architecture at a time. Set ARCHFLAGS to "
                      "'-arch arm64' or '-arch x86_64'.")
endif()

# Not CMAKE_SYSTEM_PROCESSOR, which each system spells its own way, and which is the host's when a
# Mac builds for its other architecture.
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" RANDNET_X86_64)
check_cxx_symbol_exists(__aarch64__ "" RANDNET_AARCH64)
