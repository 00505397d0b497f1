#include "bindings/bindings.hpp"
#include "data/sample_index.hpp"

namespace randnet {
namespace {

using KeyList = std::vector<std::uint64_t>;

SampleIndex sample_from(const KeyList& keys, const std::vector<Index>& strata,
                        const std::vector<double>& weights, std::uint64_t limit, KeyList own_limits,
                        std::optional<double> sure_weight) {
  require(strata.size() == keys.size() && weights.size() == keys.size(),
          "The sample's parts differ in length.");
  SampleIndex sample{{}, limit, std::move(own_limits), sure_weight};
  for (Index k = 0; k < std::ssize(keys); ++k) {
    sample.entries.push_back({keys[k], strata[k], weights[k], k});
  }
  sample.validate();
  return sample;
}

template <auto Member>
py::array of_entries(const SampleIndex& sample) {
  return to_array(sample.entries, Member);
}

}  // namespace

void bind_sample(py::module_& module) {
  using Entry = SampleIndex::Entry;
  py::class_<SampleIndex>(module, "SampleIndex")
      .def(py::init(
          [](std::size_t strata) { return SampleIndex{{}, kAllKeys, KeyList(strata, kAllKeys)}; }))
      .def(py::init(&sample_from), "keys"_a, "strata"_a, "weights"_a, "limit"_a, "own_limits"_a,
           "sure_weight"_a = py::none())
      .def_property_readonly("keys", &of_entries<&Entry::key>)
      .def_property_readonly("weights", &of_entries<&Entry::weight>)
      .def_property_readonly("rows", &of_entries<&Entry::row>)
      .def_readonly("limit", &SampleIndex::limit)
      .def_readonly("own_limits", &SampleIndex::own_limits)
      .def_property_readonly("is_complete", &SampleIndex::is_complete)
      .def("distinct_among", &SampleIndex::distinct_among)
      .def_readonly("sure_weight", &SampleIndex::sure_weight)
      .def("faded", &SampleIndex::faded)
      .def("rearranged", &SampleIndex::rearranged)
      .def("__reduce__", [](const SampleIndex& sample) {
        return reduced<SampleIndex>(of_entries<&Entry::key>(sample),
                                    of_entries<&Entry::stratum>(sample),
                                    of_entries<&Entry::weight>(sample), sample.limit,
                                    sample.own_limits, sample.sure_weight);
      });
  module.def("strata_of", &strata_of, WithoutGil());
  module.def("draw_sample", &draw_sample, WithoutGil());
  module.def("sample_by_keys", &sample_by_keys, WithoutGil());
  module.def("add_samples", &add_samples, WithoutGil());
}

}  // namespace randnet
