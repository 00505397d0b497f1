// Which kernels run. The choice is made once, when the module is imported.
#pragma once

#include <string>
#include <type_traits>
#include <vector>

#include "kernels/table.hpp"

namespace randnet {

struct InstructionSet {
  const char* name;  // the value of RANDNET_ISA
  const char* title;
  const VectorKernels* vectors;
  const IntegerKernels* integers;
};

// Those that this CPU and its operating system run, slowest first.
std::vector<InstructionSet> usable_instruction_sets();

// The fastest usable one, unless another was chosen.
const InstructionSet& instruction_set();

// Not while anything is being computed. Returns whether the name is usable.
bool use_instruction_set(const std::string& name);

inline const VectorKernels& vector_kernels() { return *instruction_set().vectors; }
inline const IntegerKernels& integer_kernels() { return *instruction_set().integers; }

// The member of a table that works in type T.
template <class T, class Table>
const auto& for_type(const Table& table) {
  if constexpr (std::is_same_v<T, float>) {
    return table.float32;
  } else {
    return table.float64;
  }
}

template <class T>
const FloatKernels<T>& float_kernels() {
  return for_type<T>(vector_kernels());
}

}  // namespace randnet
