// Reports what the CPU can run. It is a module of its own, built for the baseline, so that nothing
// compiled for a newer CPU is loaded before the answer is known.
#include <Python.h>

namespace {

long x86_level() {
#if defined(__x86_64__) && defined(__GNUC__)
  // These also check that the operating system saves the wide registers. Every CPU with the first
  // four has the rest of x86-64-v3.
  const bool v3 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                  __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  const bool v4 = v3 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                  __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
                  __builtin_cpu_supports("avx512vl");
  if (v3) return v4 ? 4 : 3;
#endif
  return 1;
}

PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, "_cpu", nullptr, -1, nullptr, nullptr, nullptr, nullptr, nullptr};

}  // namespace

PyMODINIT_FUNC PyInit__cpu() {  // NOLINT(bugprone-reserved-identifier): Python's name
  PyObject* module = PyModule_Create(&definition);
  if (module != nullptr && PyModule_AddIntConstant(module, "level", x86_level()) < 0) {
    Py_CLEAR(module);
  }
  return module;
}
