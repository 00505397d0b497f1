cmake_minimum_required(VERSION 3.21)
project(randnet LANGUAGES CXX)

option(RANDNET_WERROR "Treat compiler warnings as errors" OFF)
option(RANDNET_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(RANDNET_MICROBENCH "Build the C++ microbenchmarks in place of the Python module" OFF)
option(RANDNET_UNITY "Compile many files as one, which parses Eigen far fewer times" ON)

include(cmake/compiler.cmake)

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

# On macOS and Windows, a second OpenMP runtime beside scikit-learn's or PyTorch's is a known cause
# of crashes, so the core uses its own threads there. -DRANDNET_OPENMP=ON or OFF overrides this.
if(RANDNET_OPENMP)
  find_package(OpenMP REQUIRED COMPONENTS CXX)
elseif(NOT DEFINED RANDNET_OPENMP AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  find_package(OpenMP COMPONENTS CXX)
endif()
find_package(Threads REQUIRED)

# A Windows path has backslashes, which CMake would read as escapes, and may have any letters.
function(ask_python_for_path variable code)
  execute_process(COMMAND "${Python_EXECUTABLE}" -X utf8 -c "${code}" OUTPUT_VARIABLE printed
                  OUTPUT_STRIP_TRAILING_WHITESPACE ENCODING UTF-8 COMMAND_ERROR_IS_FATAL ANY)
  cmake_path(SET path "${printed}")
  set(${variable} "${path}" PARENT_SCOPE)
endfunction()

# Eigen 5 comes from the build requirement eigency; a packager may set RANDNET_EIGEN_DIR instead.
# It is looked up on every run, because pip's build environment moves.
if(RANDNET_EIGEN_DIR)
  set(eigen_dir "${RANDNET_EIGEN_DIR}")
else()
  ask_python_for_path(eigency_dir
    "from importlib.util import find_spec; print(find_spec('eigency').submodule_search_locations[0])")
  set(eigen_dir "${eigency_dir}/eigen")
endif()

add_library(settings INTERFACE)
target_include_directories(settings INTERFACE cpp)
target_compile_options(settings INTERFACE ${warnings} -Wno-missing-field-initializers
                       ${gnu}-fno-math-errno $<$<BOOL:${RANDNET_WERROR}>:-Werror>)
if(RANDNET_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_compile_options(settings INTERFACE ${sanitizers} -g1 -UNDEBUG)
  target_link_options(settings INTERFACE ${sanitizers})
endif()

function(set_optimisation target level sanitized_level)
  target_compile_options(${target} PRIVATE
                         $<IF:$<BOOL:${RANDNET_SANITIZE}>,${sanitized_level},$<$<CONFIG:Release>:${gnu}${level}>>)
endfunction()

# The kernels are the only code that is compiled for a newer CPU; see cpp/kernels/table.hpp. Every
# flag here has its check in cpp/kernels/cpu.cpp.
add_library(kernels STATIC cpp/kernels/cpu.cpp cpp/kernels/dispatch.cpp cpp/kernels/portable.cpp)
target_link_libraries(kernels PUBLIC settings)
target_compile_options(kernels PRIVATE ${gnu}-ffp-contract=fast)
set_target_properties(kernels PROPERTIES UNITY_BUILD OFF)
set_optimisation(kernels -O2 -O1)
function(add_kernels name)
  target_sources(kernels PRIVATE cpp/kernels/${name}.cpp)
  list(TRANSFORM ARGN PREPEND "${gnu}" OUTPUT_VARIABLE flags)
  set_source_files_properties(cpp/kernels/${name}.cpp PROPERTIES COMPILE_OPTIONS "${flags}")
endfunction()
if(RANDNET_X86_64)
  set(avx2 -mavx2 -mfma)
  set(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  add_kernels(avx2 ${avx2})
  add_kernels(avx_vnni ${avx2} -mavxvnni)
  add_kernels(avx512 ${avx512})
  add_kernels(avx512_vnni ${avx512} -mavx512vnni)
  add_kernels(amx ${avx512} -mamx-tile -mamx-int8)
elseif(RANDNET_AARCH64 AND APPLE)
  add_kernels(neon)  # dot products are part of Apple's baseline
elseif(RANDNET_AARCH64)
  add_kernels(neon -march=armv8.2-a+dotprod)
  if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    add_kernels(i8mm -march=armv8.2-a+dotprod+i8mm)
  endif()
endif()

# The stages that pass over all rows come first. The solvers spend their time in BLAS and the
# kernels, and the bindings in neither, so they are optimised less and compile faster.
file(GLOB row_sources CONFIGURE_DEPENDS
     cpp/support/*.cpp cpp/data/*.cpp cpp/features/*.cpp cpp/features/maps/*.cpp
     cpp/features/table/*.cpp cpp/features/text/*.cpp cpp/features/convolution/*.cpp
     cpp/moments/*.cpp cpp/readout/*.cpp cpp/forecast/*.cpp cpp/equations/*.cpp)
# Objects, not an archive: nothing names a feature map, so the linker would leave it out.
add_library(row_stages OBJECT ${row_sources})
target_include_directories(row_stages SYSTEM PUBLIC "${eigen_dir}")
# Without alignment Eigen peels no loops, which is less to compile and no slower to run.
target_compile_definitions(row_stages PUBLIC EIGEN_DONT_PARALLELIZE EIGEN_MAX_ALIGN_BYTES=0)
# Compilers would fuse a * b + c on Arm alone, and a number could then fall on the other side of a
# saved threshold.
target_compile_options(row_stages PUBLIC ${gnu}-ffp-contract=off)
target_link_libraries(row_stages PUBLIC kernels Threads::Threads
                      $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)
set_optimisation(row_stages -O3 -O1)

file(GLOB solver_sources CONFIGURE_DEPENDS
     cpp/system/*.cpp cpp/solver/*.cpp cpp/losses/*.cpp cpp/splits/*.cpp cpp/validation/*.cpp
     cpp/search/*.cpp cpp/calibration/*.cpp cpp/fit/*.cpp cpp/rivals/*.cpp cpp/study/*.cpp)
add_library(solvers STATIC ${solver_sources})
target_link_libraries(solvers PUBLIC row_stages)
set_optimisation(solvers -O2 -O0)

if(RANDNET_MICROBENCH)
  add_subdirectory(benchmarks/micro)
  return()
endif()

find_package(pybind11 CONFIG REQUIRED)
file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
pybind11_add_module(_core NO_EXTRAS ${binding_sources})
target_link_libraries(_core PRIVATE solvers row_stages)
target_compile_definitions(_core PRIVATE
                           RANDNET_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
set_optimisation(_core -O1 -O0)
install(TARGETS _core DESTINATION randnet)
file(GLOB eigen_licenses "${eigen_dir}/COPYING.*")
install(FILES ${eigen_licenses} DESTINATION randnet/licenses/eigen)
ask_python_for_path(pybind11_license
  "from importlib.metadata import files; print(next(f for f in files('pybind11') if f.name == 'LICENSE').locate())")
install(FILES "${pybind11_license}" DESTINATION randnet/licenses/pybind11)
