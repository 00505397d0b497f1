import ctypes
import subprocess

import numpy as np
import pandas as pd
import pytest

from export.cases import AWKWARD_TEXTS, EXPORTS, assert_matches, fitted
from export.runtimes import compile_c
from randnet import ReadoutClassifier, to_c
from storage.helpers import outputs, problem


def returns_a_class(model, method):
    return (
        method == "predict"
        and hasattr(model, "classes_")
        and model.predict(np.zeros((1, model.n_features_in_))).ndim == 1
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("headers")


@pytest.fixture(scope="module")
def library(folder):
    """All the models in one translation unit, each included twice."""
    lines = []
    for name, precision in EXPORTS:
        (model, X), prefix = fitted(name), f"{name}_{precision}"
        to_c(model, folder / f"{prefix}.h", name=prefix, precision=precision, check_on=X)
        lines += [f'#include "{prefix}.h"'] * 2
        for method in outputs(model, X[:1]):
            out = "" if returns_a_class(model, method) else ", out"
            lines.append(
                f"long call_{prefix}_{method}(const void *x, void *out) "
                f"{{ (void)out; return {prefix}_{method}(x{out}); }}"
            )
    return ctypes.CDLL(compile_c(folder, "\n".join(lines) + "\n", "-shared", "-fPIC", "-O1"))


def call(library, name, precision, method, X):
    """The return values, and what was written, for each row."""
    model, rows = fitted(name)
    like = getattr(model, method)(rows[:1])
    function = getattr(library, f"call_{name}_{precision}_{method}")
    function.restype, function.argtypes = ctypes.c_long, [ctypes.c_void_p] * 2
    X = np.ascontiguousarray(X, precision)
    written = np.zeros((len(X), like.size), precision if like.dtype.kind == "f" else np.uint8)
    codes = [function(x.ctypes.data, out.ctypes.data) for x, out in zip(X, written, strict=True)]
    return np.array(codes), written.reshape(len(X), *like.shape[1:])


@pytest.mark.parametrize(("name", "precision"), EXPORTS)
def test_the_header_matches_the_model(name, precision, library):
    (model, X), found = fitted(name), {}
    for method in outputs(model, X):
        codes, found[method] = call(library, name, precision, method, X)
        if returns_a_class(model, method):
            found[method] = codes  # the classes are 0, 1, ...
        else:
            assert not codes.any()
    assert_matches(found, name, precision)


@pytest.mark.parametrize(("name", "precision"), EXPORTS)
def test_nan_and_infinity_are_reported(name, precision, library):
    model, X = fitted(name)
    bad = X[:3].copy()
    bad[:, -1] = np.nan, np.inf, -np.inf
    for method in outputs(model, X):
        assert call(library, name, precision, method, bad)[0].tolist() == [-1, -1, -1]


@pytest.mark.parametrize("precision", ["float64", "float32"])
@pytest.mark.parametrize("name", ["readout_classes", "binary", "labels"])
def test_probabilities_stay_between_0_and_1(name, precision, library):
    model, X = fitted(name)
    found = call(library, name, precision, "predict_proba", 1e4 * X)[1]
    assert 0 < found.min() < found.max() < 1
    if precision == "float64":
        np.testing.assert_allclose(found, model.predict_proba(1e4 * X), rtol=1e-8)


@pytest.mark.usefixtures("library")
def test_the_headers_are_also_cpp(folder):
    source = "".join(f'#include "{name}_{precision}.h"\n' for name, precision in EXPORTS)
    compile_c(folder, source, "-fsyntax-only", standard="c++11")


PRINT_NAMES = """
#include "model.h"
#include "numbered.h"
#include <stdio.h>
int main(void) {
  for (long k = 0; model_feature_name(k); ++k) printf("%s%c", model_feature_name(k), 0);
  for (long k = 0; model_class_name(k); ++k) printf("%s%c", model_class_name(k), 0);
  for (long k = 0; k < NUMBERED_N_CLASSES; ++k) {
    printf("%s=%lld%c", numbered_class_name(k), numbered_class_value(k), 0);
  }
  return model_class_name(-1) != 0;
}
"""


def test_labels_and_column_names_stay_text(tmp_path):
    X, y = problem(columns=len(AWKWARD_TEXTS))
    labels = np.resize(np.array(AWKWARD_TEXTS, dtype=object), len(X))
    model = ReadoutClassifier().fit(pd.DataFrame(X, columns=AWKWARD_TEXTS), labels)
    assert to_c(model, tmp_path / "model.h") == (tmp_path / "model.h").read_text("ascii")
    numbers = np.array([-5, 7, 2**62])
    to_c(ReadoutClassifier().fit(X, numbers[y]), tmp_path / "numbered.h", name="numbered")
    printed = subprocess.run([compile_c(tmp_path, PRINT_NAMES)], capture_output=True, check=True)
    expected = [*AWKWARD_TEXTS, *sorted(AWKWARD_TEXTS), *(f"{n}={n}" for n in numbers)]
    assert printed.stdout.decode().split("\0")[:-1] == expected
