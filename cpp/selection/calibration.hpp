// From held-out scores to log-odds: slopes * score + offsets. Slopes are positive, so that
// calibration never reverses an order.
#pragma once

#include "selection/validator.hpp"

namespace randnet {

enum class Calibrate { classes, labels };

struct Calibration {
  Vector slopes;
  Vector offsets;
  double bend = 0;  // each class's score s is first replaced by s + bend s / (1 + kBendRate |s|)
};

inline constexpr double kBendRate = 3;

// More than two classes: one slope, the inverse temperature of a softmax. Two: Platt's slope and
// offset for the second score less the first. Labels: Platt's for each, drawn towards a fit to all
// labels together, since a rare label has few held-out positives.
Calibration calibrate(const Context& context, const HeldOut& held, Calibrate kind);

// The same for classes, with the best of a few bends. Scores that follow the classes' shares
// closely need one, since log-odds fall ever faster as a share nears zero.
Calibration calibrate_with_bend(const Context& context, const HeldOut& held);

// For want of rows to fit one: what turns 0/1 scores into fair log-odds on typical data.
Calibration typical_calibration(Calibrate kind);

}  // namespace randnet
