import numpy as np
import pytest
from numpy.testing import assert_allclose

from randnet import ELMClassifier, ELMRegressor, _precision


@pytest.fixture
def every_job_is_large(monkeypatch):
    monkeypatch.setattr(_precision, "_LARGE_JOB", 0)


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-4), ("int16", 5e-3)])
@pytest.mark.parametrize(
    "settings",
    [{}, {"activation": "relu"}, {"weights": "hadamard"}, {"direct_link": True}],
    ids=str,
)
def test_lower_precisions_stay_close_to_float64(digits, precision, tolerance, settings):
    exact, rounded = (
        ELMClassifier(400, alpha=10, precision=name, random_state=0, **settings).fit(*digits)
        for name in ("auto", precision)
    )
    assert (exact.precision_, rounded.precision_) == ("float64", precision)
    assert_allclose(
        rounded.decision_function(digits[0]), exact.decision_function(digits[0]), atol=tolerance
    )


@pytest.mark.usefixtures("every_job_is_large")
def test_auto_uses_floats_for_unequal_weights(digits, rng):
    model = ELMClassifier(400, random_state=0)
    assert model.fit(*digits).precision_ != "float64"
    assert model.fit(*digits, sample_weight=rng.uniform(1, 2, 1797)).precision_ == "float32"


@pytest.mark.usefixtures("every_job_is_large")
@pytest.mark.parametrize("penalty", ["nuclear", "ridge"])
def test_auto_returns_to_float64_when_rounding_would_cost_accuracy(rng, penalty):
    X = rng.uniform(-1, 1, (3000, 2))
    y = np.sin(3 * X[:, 0]) * X[:, 1]
    model = ELMRegressor(400, penalty=penalty, random_state=0).fit(X, y)
    assert model.precision_ == "float64"
    assert np.std(model.predict(X) - y) < 2e-5
    for precision in ("int16", "float32"):
        with pytest.warns(UserWarning, match="precision='float64'"):
            model.set_params(precision=precision).fit(X, y)
