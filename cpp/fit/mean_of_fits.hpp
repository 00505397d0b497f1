// The calibration of the mean of several fits to the same rows, each on a layer of its own.
#pragma once

#include "fit/job.hpp"

namespace randnet {

struct MeanCalibration {
  Calibration calibration;
  bool discriminates = false;    // by the mean of the fits' maps
  ResidualScale residual_scale;  // on all their features in turn
};

// A row's score is the mean over the fits that held it out. Gives nothing if none held any out.
std::optional<MeanCalibration> calibrate_mean(const Context& context,
                                              const std::vector<const Fit*>& fits);

}  // namespace randnet
