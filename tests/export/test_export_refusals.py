import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError

from export.cases import NEED_FLOAT64, fitted
from randnet import (
    ELMClassifier,
    ReadoutClassifier,
    ReadoutRegressor,
    SparseELMClassifier,
    SRCClassifier,
    to_c,
    to_onnx,
)
from storage.helpers import problem

X, y = problem()
both = pytest.mark.parametrize("export", [to_c, to_onnx])


@both
@pytest.mark.parametrize("model", [SparseELMClassifier(8), SRCClassifier()])
def test_other_estimators(export, model):
    with pytest.raises(TypeError, match=f"{export.__name__} takes .* got a {type(model).__name__}"):
        export(model.fit(X, y))


@both
@pytest.mark.parametrize("name", NEED_FLOAT64)
def test_float32_is_refused_where_it_would_not_match(export, name, tmp_path):
    model, rows = fitted(name)
    with pytest.raises(ValueError, match="float32 is not enough"):
        export(model, tmp_path / "model", precision="float32", check_on=rows)
    assert list(tmp_path.iterdir()) == []


def test_the_hard_cases_are_hard():
    for name in ("large_weights", "large_sigmoid", "large_sin"):
        assert np.abs(fitted(name)[0].readout_.coef_).max() > 1e5


@both
def test_a_small_output_does_not_hide_behind_a_large_one(export):
    model = ReadoutRegressor(penalty=None).fit(X, X[:, :2] * [1e9, 1] + [0, 1e6])
    with pytest.raises(ValueError, match="float32 is not enough"):
        export(model, precision="float32", check_on=X)


@both
def test_weights_beyond_float32(export):
    model = ReadoutRegressor(penalty=None).fit(X, 1e50 * X[:, 0])
    with pytest.raises(ValueError, match="outputs overflow"):
        export(model, precision="float32", check_on=X)


@both
def test_bad_arguments(export):
    model = fitted("classes")[0]
    with pytest.raises(NotFittedError):
        export(ELMClassifier())
    with pytest.raises(TypeError, match="path must be"):
        export(model, X[:1])
    for options, cause in [
        ({"precision": "int16"}, "precision must be"),
        ({"precision": "float32"}, "needs check_on"),
        ({"precision": "float32", "check_on": X[:1]}, "at least two rows"),
        ({"precision": "float32", "check_on": X[:, :2]}, "has 2 features"),
        ({"precision": "float32", "check_on": X * np.nan}, "NaN"),
    ]:
        with pytest.raises(ValueError, match=cause):
            export(model, **options)
    dense = export(model, precision="float32", check_on=X)
    assert export(model, precision="float32", check_on=sparse.csc_array(X)) == dense


@pytest.mark.parametrize("name", ["", "2fast", "_x", "a b", "a\n", "é", "x;int y", None])
def test_a_name_must_be_an_identifier(name):
    with pytest.raises(ValueError, match="C identifier"):
        to_c(fitted("classes")[0], name=name)


def test_a_label_that_c_would_cut_short():
    model = ReadoutClassifier().fit(X, np.array(["a", "a\0b", "c"], dtype=object)[y])
    with pytest.raises(ValueError, match="NUL"):
        to_c(model)
