#include <chrono>
#include <cstring>

#include "bindings/bindings.hpp"
#include "kernels/dispatch.hpp"
#include "support/blas.hpp"
#include "support/packed_vectors.hpp"
#include "support/team.hpp"

// By this symbol, threadpoolctl tells the module from others of its name.
extern "C" PYBIND11_EXPORT void randnet_thread_pool() {}

namespace randnet {
namespace {

// SciPy exports each routine as a capsule whose name is its C signature.
void* scipy_routine(const std::string& name) {
  for (const char* library : {"scipy.linalg.cython_blas", "scipy.linalg.cython_lapack"}) {
    const py::dict exported = py::module_::import(library).attr("__pyx_capi__");
    if (!exported.contains(name)) continue;
    const auto capsule = exported[name.c_str()].cast<py::capsule>();
    if (std::strstr(capsule.name(), ", int *") == nullptr) {
      throw py::import_error("randnet needs a SciPy whose BLAS takes 32-bit integers, but " + name +
                             " is " + capsule.name());
    }
    return capsule.get_pointer();
  }
  throw py::import_error("SciPy does not export the routine " + name);
}

std::unique_ptr<Context> make_context(int threads, const py::object& report,
                                      const py::object& allow_blas_threads,
                                      const py::object& account) {
  using Clock = std::chrono::steady_clock;
  Host host;
  // Taking the GIL is slow while other Python threads run, so look only now and then.
  host.check_interrupt = [last = Clock::now()]() mutable {
    if (GilReleased::is_abandoned()) throw std::runtime_error("Python is exiting.");
    if (Clock::now() - last < std::chrono::milliseconds(100)) return;
    const py::gil_scoped_acquire gil;
    last = Clock::now();
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  };
  if (!report.is_none()) {
    host.report = [report](const char* stage, Index done, Index total) {
      const py::gil_scoped_acquire gil;
      report(stage, done, total);
    };
  }
  if (!allow_blas_threads.is_none()) {
    host.allow_blas_threads = [allow_blas_threads](bool allowed) {
      const py::gil_scoped_acquire gil;
      allow_blas_threads(allowed);
    };
  }
  if (!account.is_none()) {
    host.account = [account](const std::vector<double>& seconds) {
      const py::gil_scoped_acquire gil;
      account(seconds);
    };
  }
  return std::make_unique<Context>(threads, std::move(host));
}

}  // namespace

void bind_support(py::module_& module) {
  load_blas(scipy_routine);
  make_fork_safe();
  module.def("abandon_other_threads", &GilReleased::abandon_other_threads);
  module.def("reset_after_fork", &GilReleased::reset_after_fork);
  py::class_<Context>(module, "Context")
      .def(py::init(&make_context), "threads"_a, "report"_a = py::none(),
           "allow_blas_threads"_a = py::none(), "account"_a = py::none())
      .def_property_readonly("threads", &Context::threads);
  py::class_<OpenMpLimits>(module, "OpenMpLimits")
      .def_readonly("threads", &OpenMpLimits::threads)
      .def_readonly("cores", &OpenMpLimits::cores);
  module.def("openmp_limits", &openmp_limits);
  py::class_<BlasTraits>(module, "BlasTraits")
      .def_readwrite("keeps_threads", &BlasTraits::keeps_threads)
      .def_readwrite("has_matrix_unit", &BlasTraits::has_matrix_unit);
  module.attr("blas_traits") = py::cast(&blas_traits, py::return_value_policy::reference);
  module.attr("compiler") = RANDNET_COMPILER;
  module.attr("eigen_version") = EIGEN_VERSION_STRING;

  py::class_<InstructionSet>(module, "InstructionSet")
      .def_readonly("name", &InstructionSet::name)
      .def_readonly("title", &InstructionSet::title);
  module.def("has_fast_int16", [] { return beats_floats(Bits::sixteen); });
  module.def("has_fast_int8", [] { return beats_floats(Bits::eight); });
  module.def("usable_instruction_sets", &usable_instruction_sets);
  module.def("instruction_set", &instruction_set, py::return_value_policy::copy);
  module.def("use_instruction_set", &use_instruction_set);
}

}  // namespace randnet
