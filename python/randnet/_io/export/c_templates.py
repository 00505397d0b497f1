"""The functions of a C header. `$name` is the user's prefix, and `$NAME` the same in capitals."""

OPENING = """\
/* A fitted $estimator, written by randnet $version.
 *
 * C99 or C++. It needs only <math.h> (link with -lm), allocates nothing and keeps no state.
 * Each function takes one row x of ${NAME}_N_INPUTS values, unscaled, in the order of training.
 * $failures */
#ifndef ${NAME}_RANDNET_H
#define ${NAME}_RANDNET_H

#include <float.h>
#include <math.h>

#if $digits
#error "This model needs a more precise $real than this compiler has."
#endif

typedef $real ${name}_real;
"""

OF_NUMBERS = "It returns -1 if x has a NaN or an infinity, or if the arithmetic overflows."
OF_CELLS = """\
A missing cell is NAN, a date its seconds since 1970 UTC, and a duration its seconds.
 * It returns -1 if the arithmetic overflows."""

TEXT_CODE = """\
/* The value of a cell in the columns of text, which are at $columns.
 * `text` is in UTF-8, or is a null pointer for a missing cell. */
static inline ${name}_real ${name}_text_code(const char *text) {
  static const char *const texts[$count] = {
$texts
  };
  if (!text) return (${name}_real)NAN;
  for (long low = 0, high = $count; low < high;) {
    const long middle = (low + high) / 2;
    const unsigned char *a = (const unsigned char *)text, *b = (const unsigned char *)texts[middle];
    while (*a && *a == *b) ++a, ++b;
    if (*a == *b) return (${name}_real)middle;
    if (*a < *b) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return -1;
}
"""

SERIES = """\
/* x holds one series, with its channels end to end. For series of another length, define
 * ${NAME}_LENGTH before this file is included. */
#ifndef ${NAME}_LENGTH
#define ${NAME}_LENGTH $length
#endif
#if ${NAME}_LENGTH < $shortest || ${NAME}_LENGTH > $longest
#error "The length of a series must be from $shortest to $longest."
#endif
#define ${NAME}_N_CHANNELS $channels
#define ${NAME}_N_INPUTS (${NAME}_N_CHANNELS * (long)${NAME}_LENGTH)
"""

CLOSING = "#endif /* ${NAME}_RANDNET_H */\n"

TEXT = """\
/* In UTF-8, or a null pointer if there is no such $what. */
static inline const char *${name}_${what}_name(long index) {
  static const char *const names[$count] = {
$texts
  };
  return index >= 0 && index < $count ? names[index] : 0;
}
"""

CLASS_VALUE = """\
/* The label of a class, for an index from 0 to ${NAME}_N_CLASSES - 1. */
static inline long long ${name}_class_value(long index) {
  static const long long values[${NAME}_N_CLASSES] = {
$values
  };
  return values[index];
}
"""

STEP = """\
static inline ${name}_real ${name}_step${number}_(
    const ${name}_real *x, ${name}_real *held, long j) {
  (void)x, (void)held;
$body\
}
"""

CALL = "${name}_step${number}_(x, held, $index)"
HELD = "  ${name}_real held[$size] = {0};\n"
HOLD = "  for (long j = 0; j < $width; ++j) held[$place + j] = $value;\n"

_ACTIVATE = """\
  const ${name}_real z = $entry;
  if (!isfinite(z)) return z; /* which a bounded activation would hide */
"""

# Which step and block of kernels came last, its 128 pooled values, and two signals.
SERIES_WORK = "129 + 2 * (long)${NAME}_LENGTH"

_RUNS = """\
  const long block = j / 128, span = ${name}_spans${number}_[block];
  const long dilation = ${name}_dilations${number}_[block], last = ${NAME}_LENGTH - 1 - !span;
  ${name}_real *pooled = held + $free + 1, *mixed = pooled + 128, *signal = mixed + ${NAME}_LENGTH;
  if (held[$free] == (${name}_real)(1024 * block + $number)) return pooled[j % 128];
  for (long t = 0; t < ${NAME}_LENGTH; ++t) {
    mixed[t] = 0;
    for (long c = 0; c < ${NAME}_N_CHANNELS; ++c) {
      ${name}_real z = x[c * ${NAME}_LENGTH + t];
      if (!isfinite(z)) return (${name}_real)NAN;
      z = (z - ${name}_offset${number}_[c]) * ${name}_scale${number}_[c];
      z = rint$f(fmin$f(fmax$f(z, -$largest_level$f), $largest_level$f));
      mixed[t] += ${name}_mixes${number}_[block][c] * z;
    }
  }
  ${name}_real sum = 0;
  for (long t = -span / 2; t < span / 2; ++t) sum += mixed[t < 0 ? 0 : t > last ? last : t];
  for (long t = 0; t <= last; ++t) {
    const long front = t + span / 2, back = t - span / 2;
    if (span > 1) {
      signal[t] = rint$f(sum / (${name}_real)span);
      sum += mixed[front > last ? last : front] - mixed[back < 0 ? 0 : back];
    } else {
      signal[t] = span ? mixed[t] : mixed[t + 1] - mixed[t];
    }
  }
  const long half_width = ${name}_overhangs${number}_[block] ? 0 : 4 * dilation;
  const long margin = half_width < last / 2 ? half_width : last / 2;
  const ${name}_real positions = (${name}_real)(last + 1 - 2 * margin);
  for (long kernel = 0; kernel < 16; ++kernel) {
    long above[2] = {0}, earliness[2] = {0}, run[2] = {0}, longest[2] = {0}, runs[2] = {0};
    for (long t = margin; t <= last - margin; ++t) {
      ${name}_real z = 0;
      for (long k = 0, at = t - 4 * dilation; k < 9; ++k, at += dilation) {
        z += ${name}_weights${number}_[block][16 * k + kernel] *
             signal[at < 0 ? 0 : at > last ? last : at];
      }
      for (long k = 0; k < 2; ++k) {
        run[k] = z > ${name}_thresholds${number}_[block][16 * k + kernel] ? run[k] + 1 : 0;
        above[k] += run[k] > 0;
        earliness[k] += above[k];
        runs[k] += run[k] == 1;
        if (run[k] > longest[k]) longest[k] = run[k];
      }
    }
    for (long k = 0; k < 2; ++k) {
      ${name}_real *out = pooled + 16 * k + kernel, count = (${name}_real)above[k];
      out[0] = count / positions;
      out[32] = ((${name}_real)earliness[k] / positions - count / 2) / (count + 1);
      out[64] = (${name}_real)longest[k] / positions;
      out[96] = (${name}_real)runs[k] / positions;
    }
  }
  held[$free] = (${name}_real)(1024 * block + $number);
  return pooled[j % 128];
"""

# The bodies of a layer's steps. An offset is never folded into a bias, where it would cancel.
LAYER_OPERATIONS = {
    "rescale": "  return ($entry - ${name}_offset${number}_[j]) * ${name}_scale${number}_[j];\n",
    "project": """\
  ${name}_real z = 0;
  for (long i = 0; i < $width; ++i) z += $entry_i * ${name}_weights${number}_[j][i];
  return z + ${name}_bias${number}_[j];
""",
    "select": "  j = ${name}_entries${number}_[j];\n  return $entry;\n",
    "wrap": """\
  const ${name}_real z = $entry, period = ${name}_period${number}_[0];
  return z - period * floor$f(z / period);
""",
    "interpolate": """\
  const ${name}_real z = $entry_0;
  if (isnan(z)) return ${name}_missing${number}_[j];
  ${name}_real value = 0;
  for (long k = 0; k < $length && z > ${name}_knots${number}_[k]; ++k) {
    const ${name}_real share = (z - ${name}_knots${number}_[k]) / ${name}_spacings${number}_[k];
    value += (share < 1 ? share : 1) * ${name}_rises${number}_[j][k];
  }
  return value + ${name}_start${number}_[j];
""",
    "lookup": """\
  ${name}_real z = $entry_0;
  if (isnan(z)) return ${name}_values${number}_[j][$length + 1];
  z = fmin$f(fmax$f(z, -$largest_key$f), $largest_key$f);
  long k = 0;
  for (long size = $length; size > 1; size -= size / 2) {
    if (${name}_keys${number}_[k + size / 2] <= z) k += size / 2;
  }
  return ${name}_values${number}_[j][${name}_keys${number}_[k] == z ? k : $length];
""",
    "kernel": """\
  ${name}_real square = ${name}_cusp${number}_[0];
  for (long i = 0; i < $width; ++i) {
    const ${name}_real step = $entry_i - ${name}_centres${number}_[j][i];
    square += step * step;
  }
  return 2 * exp$f(-sqrt$f(square)) - 1;
""",
    "rules": """\
  for (long k = 0; k < $length; ++k) {
    const long i = ${name}_entries${number}_[j][k];
    if (($entry_i > ${name}_thresholds${number}_[j][k]) != ${name}_sides${number}_[j][k]) return 0;
  }
  return 1;
""",
    "runs": _RUNS,
    "tanh": _ACTIVATE + "  return tanh$f(z);\n",
    "sigmoid": _ACTIVATE + "  return 1 / (1 + exp$f(-z));\n",
    "relu": _ACTIVATE + "  return z > 0 ? z : 0;\n",
    "sin": _ACTIVATE + "  return sin$f(z);\n",
}

TRANSFORM = """\
/* Writes the ${NAME}_N_OUTPUTS hidden features, and returns 0. */
static inline int ${name}_transform(const ${name}_real *x, ${name}_real *features) {
$preparation\
  for (long j = 0; j < ${NAME}_N_OUTPUTS; ++j) {
    features[j] = $feature;
    if (!isfinite(features[j])) return -1;
  }
  return 0;
}
"""

# A step of the head, which writes its whole row.
ROW = """\
static inline int ${name}_row${number}_(const ${name}_real *x, ${name}_real *out) {
$body\
  return 0;
}
"""

# One feature at a time, so that the hidden layer takes no RAM.
READOUT = """\
  ${name}_real sums[$rank] = {0};
$preparation\
  for (long j = 0; j < $length; ++j) {
    const ${name}_real feature = $feature;
    for (long r = 0; r < $rank; ++r) sums[r] += feature * ${name}_left${number}_[j][r];
  }
  for (long k = 0; k < $width; ++k) {
$score\
    out[k] = score + ${name}_intercept${number}_[k];
    if (!isfinite(out[k])) return -1;
  }
"""

WHOLE_SCORE = "    const ${name}_real score = sums[k];\n"

FACTORED_SCORE = """\
    ${name}_real score = 0;
    for (long r = 0; r < $rank; ++r) score += sums[r] * ${name}_right${number}_[r][k];
"""

SAME_ROW = "  ${name}_real *in = out;\n"
NEW_ROW = "  ${name}_real in[$width] = {0};\n"
READ_SOURCE = "  if (${name}_row${source}_(x, in) != 0) return -1;\n"

_FIND_BEST = """\
  long best = 0;
  for (long k = 1; k < $width; ++k) {
    if (in[k] > in[best]) best = k;
  }
"""

_SOFTMAX = """\
  const ${name}_real top = in[best];
  ${name}_real total = 0;
  for (long k = 0; k < $width; ++k) {
    out[k] = exp$f(fmax$f(${name}_slopes${number}_[0] * (in[k] - top), -$bound$f));
    total += out[k];
  }
"""


def _each(value: str) -> str:
    return f"  for (long k = 0; k < $width; ++k) {{\n    out[k] = {value};\n  }}\n"


# The bodies of the steps after the readout. `in` is the source's row, of $width entries.
HEAD_OPERATIONS = {
    "affine": _each(
        "in[k] * ${name}_slopes${number}_[k % $length] + ${name}_shifts${number}_[k % $length]"
    ),
    "oppose": "  out[0] = -in[0];\n  out[1] = in[0];\n",
    "share": _each("(1 + in[k]) / 2"),
    "difference": "  out[0] = in[1] - in[0];\n",
    "curve": _each(
        "in[k] + ${name}_curvature${number}_[0] * (in[k] / (1 + $rate$f * fabs$f(in[k])))"
    ),
    "softmax": _FIND_BEST + _SOFTMAX + _each("out[k] / total"),
    "logistic": _each("1 / (1 + exp$f(-fmin$f(fmax$f(in[k], -$bound$f), $bound$f)))"),
    "flatten": "",
    "argmax": _FIND_BEST + "  out[0] = (${name}_real)best;\n",
    "positive": _each("in[k] > 0 ? 1 : 0"),
}

METHODS = {
    "predict": """\
/* Writes the ${NAME}_N_OUTPUTS predictions, and returns 0. */
static inline int ${name}_predict(const ${name}_real *x, ${name}_real *y) {
  return ${name}_row${number}_(x, y);
}
""",
    "predict_proba": """\
/* Writes the probability of each class or label, and returns 0. */
static inline int ${name}_predict_proba(const ${name}_real *x, ${name}_real *p) {
  return ${name}_row${number}_(x, p);
}
""",
    "decision_function": """\
/* Writes ${NAME}_N_OUTPUTS decisions, and returns 0. Of more than two classes the largest wins.
 * For two classes and for labels, a positive one says yes. */
static inline int ${name}_decision_function(const ${name}_real *x, ${name}_real *decisions) {
  return ${name}_row${number}_(x, decisions);
}
""",
}

PREDICT_CLASS = """\
/* Returns the index of the class. */
static inline long ${name}_predict(const ${name}_real *x) {
  ${name}_real position = 0;
  return ${name}_row${number}_(x, &position) == 0 ? (long)position : -1;
}
"""

PREDICT_LABELS = """\
/* Writes 0 or 1 for each of the ${NAME}_N_OUTPUTS labels, and returns 0. */
static inline int ${name}_predict(const ${name}_real *x, unsigned char *labels) {
  ${name}_real choices[${NAME}_N_OUTPUTS];
  if (${name}_row${number}_(x, choices) != 0) return -1;
  for (long k = 0; k < ${NAME}_N_OUTPUTS; ++k) labels[k] = choices[k] > 0;
  return 0;
}
"""
