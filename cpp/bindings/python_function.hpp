// A Python callable that the core's threads apply to blocks of rows, each under the GIL.
#pragma once

#include "bindings/bindings.hpp"
#include "data/dataset.hpp"
#include "features/host_function.hpp"

namespace randnet {

class PythonFunction final : public HostFunction {
 public:
  // `role` names it in errors.
  PythonFunction(py::object callable, std::string role)
      : callable_(new py::object(std::move(callable)), release), role_(std::move(role)) {}

  [[nodiscard]] const py::object& callable() const { return *callable_; }

  [[nodiscard]] RowMatrix apply(RowMatrix rows, Index width) const override {
    const Index count = rows.rows();
    const GilReleased::Callback callback;
    const py::gil_scoped_acquire gil;
    const auto found = py::array_t<double, py::array::c_style>::ensure(callable()(std::move(rows)));
    if (!found || found.ndim() != 2 || found.shape(0) != count || found.shape(1) != width) {
      throw std::invalid_argument("The " + role_ + " must return real numbers in the shape (" +
                                  std::to_string(count) + ", " + std::to_string(width) + ").");
    }
    const auto values = RowMatrix::Map(found.data(), count, width);
    if (!(values.array().abs() <= kLargestValue).all()) {
      throw std::invalid_argument("The " + role_ +
                                  " returned NaN, infinity or a value over 1e100.");
    }
    return values;
  }

 private:
  // The last owner of a map may be a thread without the GIL.
  static void release(const py::object* callable) {
    const py::gil_scoped_acquire gil;
    delete callable;
  }

  std::shared_ptr<const py::object> callable_;
  std::string role_;
};

}  // namespace randnet
