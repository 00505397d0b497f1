// From held-out scores to log-odds: slopes * score + offsets. Slopes are positive, so that
// calibration never reverses an order.
#pragma once

#include "selection/validator.hpp"

namespace randnet {

enum class Calibrate { classes, labels };

struct Calibration {
  Vector slopes;
  Vector offsets;
};

// More than two classes: one slope, the inverse temperature of a softmax. Two: Platt's slope and
// offset for the second score less the first. Labels: Platt's for each, drawn towards a fit to all
// labels together, since a rare label has few held-out positives.
Calibration calibrate(const Context& context, const HeldOut& held, Calibrate kind);

// For want of rows to fit one: what turns 0/1 scores into fair log-odds on typical data.
Calibration typical_calibration(Calibrate kind);

}  // namespace randnet
