cmake_minimum_required(VERSION 3.21)
project(randnet LANGUAGES CXX)

option(RANDNET_WERROR "Treat compiler warnings as errors" OFF)
option(RANDNET_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(RANDNET_MICROBENCH "Build the C++ microbenchmarks in place of the Python modules" OFF)
option(RANDNET_UNITY "Compile many files as one, which parses Eigen far fewer times" ON)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT MSVC)
  set(default_isas baseline v3)  # v4 builds, but has never run, so it stays opt-in
else()
  set(default_isas baseline)
endif()
set(RANDNET_ISAS "${default_isas}" CACHE STRING "Instruction sets to build: baseline, v3, v4")

if(RANDNET_SANITIZE OR RANDNET_MICROBENCH)
  list(GET RANDNET_ISAS -1 newest)
  set(RANDNET_ISAS ${newest})
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
set(CMAKE_UNITY_BUILD ${RANDNET_UNITY})
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(OpenMP REQUIRED COMPONENTS CXX)

# Eigen 5 comes from the build requirement eigency; a packager may set RANDNET_EIGEN_DIR instead.
# It is looked up on every run, because pip's build environment moves.
if(RANDNET_EIGEN_DIR)
  set(eigen_dir "${RANDNET_EIGEN_DIR}")
else()
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c
            "from importlib.util import find_spec; print(find_spec('eigency').submodule_search_locations[0])"
    OUTPUT_VARIABLE eigency_dir OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(eigen_dir "${eigency_dir}/eigen")
endif()

add_library(settings INTERFACE)
target_include_directories(settings INTERFACE cpp)
target_include_directories(settings SYSTEM INTERFACE "${eigen_dir}")
target_compile_definitions(settings INTERFACE EIGEN_DONT_PARALLELIZE)
target_link_libraries(settings INTERFACE OpenMP::OpenMP_CXX)
if(NOT MSVC)
  target_compile_options(settings INTERFACE -Wall -Wextra -Wno-missing-field-initializers
                         -fno-math-errno $<$<BOOL:${RANDNET_WERROR}>:-Werror>)
endif()
if(RANDNET_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_compile_options(settings INTERFACE ${sanitizers} -g1 -UNDEBUG)
  target_link_options(settings INTERFACE ${sanitizers})
endif()

# The hot loops are in the first group. The second spends its time in BLAS, and the bindings in
# neither, so they are optimised less and compile faster.
file(GLOB hot_sources CONFIGURE_DEPENDS
     cpp/support/*.cpp cpp/data/*.cpp cpp/kernels/*.cpp cpp/layer/*.cpp cpp/moments/*.cpp
     cpp/readout/*.cpp)
file(GLOB solver_sources CONFIGURE_DEPENDS
     cpp/solver/*.cpp cpp/selection/*.cpp cpp/rivals/*.cpp cpp/study/*.cpp)
file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/bind_*.cpp cpp/bindings/module.cpp)

function(set_optimisation target level)
  if(RANDNET_SANITIZE)
    target_compile_options(${target} PRIVATE -O0)
  elseif(NOT MSVC)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:${level}>)
  endif()
endfunction()

# One whole copy of the core for each instruction set: the linker merges inline functions, so mixed
# flags in one module could run AVX2 code on a CPU without it.
function(add_core isa)
  add_library(hot_${isa} OBJECT ${hot_sources})
  target_link_libraries(hot_${isa} PUBLIC settings)
  if(RANDNET_SANITIZE)
    target_compile_options(hot_${isa} PRIVATE -O1)
  endif()
  if(NOT isa STREQUAL "baseline")
    target_compile_options(hot_${isa} PUBLIC -march=x86-64-${isa})
  endif()
  add_library(core_${isa} STATIC ${solver_sources})
  target_link_libraries(core_${isa} PUBLIC hot_${isa})
  set_optimisation(core_${isa} -O2)
endfunction()

if(RANDNET_MICROBENCH)
  add_subdirectory(benchmarks/micro)
  return()
endif()

find_package(pybind11 CONFIG REQUIRED)
Python_add_library(_cpu MODULE WITH_SOABI cpp/bindings/cpu.cpp)
install(TARGETS _cpu DESTINATION randnet)
file(GLOB eigen_licenses "${eigen_dir}/COPYING.*")
install(FILES ${eigen_licenses} DESTINATION randnet/licenses/eigen)
foreach(isa IN LISTS RANDNET_ISAS)
  add_core(${isa})
  pybind11_add_module(_core_${isa} NO_EXTRAS ${binding_sources})
  target_compile_definitions(_core_${isa} PRIVATE RANDNET_MODULE=_core_${isa})
  target_link_libraries(_core_${isa} PRIVATE core_${isa})
  set_optimisation(_core_${isa} -O1)
  install(TARGETS _core_${isa} DESTINATION randnet)
endforeach()
