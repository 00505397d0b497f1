// The normal distribution's tail beyond a is exp(-a^2 / 2) P(a / (a + kTailKnee)), to the last
// digit, for a from 0 to `kEnd`. P interpolates the exact ratio at the Chebyshev points of that
// range, and its coefficients ascend. Beyond the range the tail is below the rounding of 1.
#pragma once

namespace randnet {

inline constexpr double kTailKnee = 4;

template <class T>
struct NormalTail;

// NOLINTBEGIN(modernize-avoid-c-arrays): the kernels use no standard templates
template <>
struct NormalTail<float> {
  static constexpr float kEnd = 6;
  static constexpr float kTerms[] = {0.5F,         -1.5957684F,  2.4041995F,
                                     -2.1060119F,  0.86756481F,  0.12501384F,
                                     -0.25990955F, 0.043689476F, 0.02220434F};
};

template <>
struct NormalTail<double> {
  static constexpr double kEnd = 9;
  static constexpr double kTerms[] = {0.5,
                                      -1.5957691216057213,
                                      2.4042308783926223,
                                      -2.1065377700562933,
                                      0.8719249285824016,
                                      0.10515940296386596,
                                      -0.20908866262161435,
                                      -0.024373638096497428,
                                      0.05387485159874927,
                                      0.01868543696295031,
                                      -0.013856934632330812,
                                      -0.0018624681721590773,
                                      -0.020183276655720433,
                                      0.04065781794463255,
                                      -0.05077105858780185,
                                      0.05339860016261219,
                                      -0.03793672901801185,
                                      0.014883643044000146,
                                      -0.0024358925420919723};
};
// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace randnet
