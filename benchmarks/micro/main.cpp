#include <dlfcn.h>

#include <cstdlib>

#include "micro.hpp"
#include "support/blas.hpp"

int main(int argc, char** argv) {
  void* library = dlopen(RANDNET_OPENBLAS, RTLD_NOW);
  const auto find = [library](const std::string& name) {
    void* address = library != nullptr ? dlsym(library, name.c_str()) : nullptr;
    if (address == nullptr) throw std::runtime_error("OpenBLAS has no " + name);
    return address;
  };
  randnet::load_blas([&](const std::string& name) { return find(name + "_"); });
  reinterpret_cast<void (*)(int)>(find("openblas_set_num_threads"))(1);
  if (const char* name = std::getenv("RANDNET_ISA"); name != nullptr) {
    randnet::require(randnet::use_instruction_set(name), "This CPU cannot run RANDNET_ISA.");
  }
  benchmark::AddCustomContext("kernels", randnet::instruction_set().title);
  benchmark::AddCustomContext("OpenBLAS",
                              reinterpret_cast<char* (*)()>(find("openblas_get_corename"))());
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
