// From held-out scores to log-odds: slopes * score + offsets. Slopes are positive, so that
// calibration never reverses an order.
#pragma once

#include "validation/held_out.hpp"

namespace randnet {

enum class Calibrate {
  // For more than two classes, one slope: the inverse temperature of a softmax. For two, Platt's
  // slope and offset for the second score less the first.
  classes,
  // The same, with the best of a few curvatures. Scores that are close to the class probabilities
  // need one, since log-odds fall ever faster as a probability nears zero.
  classes_nonlinearly,
  // Platt scaling for each label, shrunk towards a fit to all labels together, since a rare label
  // has few held-out positives.
  labels,
};

struct Calibration {
  Vector slopes;
  Vector offsets;
  // Each class's score s is first replaced by s + curvature s / (1 + kCurveRate |s|).
  double curvature = 0;
};

inline constexpr double kCurveRate = 3;

Calibration calibrate(const Context& context, const HeldOut& held, Calibrate kind);

// Of each row, with one class a row.
Eigen::ArrayXd cross_entropies(const HeldOut& held, const Calibration& calibration);

// The fallback when too few rows are held out: it turns 0/1 scores into fair log-odds on typical
// data.
Calibration typical_calibration(Calibrate kind);

}  // namespace randnet
