"""The losses beside the layers, Dask, files, exports and the settings that they refuse."""

import pickle

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.utils.estimator_checks import parametrize_with_checks

import randnet.dask
from losses.problems import SETTINGS, elm, outputs, problem, readout
from randnet import ELMClassifier, ELMRegressor, RandomLayer, merge, save
from randnet._data import sample
from storage.helpers import reloaded

every_loss = pytest.mark.parametrize("name", SETTINGS)


@every_loss
def test_files_and_pickles(name, tmp_path):
    X, y, *_ = problem(name)
    model = elm(name).fit(X, y)
    for copy in (reloaded(model, tmp_path), pickle.loads(pickle.dumps(model))):
        assert_array_equal(outputs(copy, X), outputs(model, X))
        assert (copy.loss, copy.dual_gap_) == (model.loss, model.dual_gap_)
        if hasattr(model, "predict_interval"):
            assert_array_equal(copy.predict_interval(X), model.predict_interval(X))
    assert_allclose(outputs(model.readout_, model.layer_.transform(X)), outputs(model, X))
    with pytest.raises(ValueError, match="nothing to resume"):
        save(model, tmp_path / "model", resumable=True)


@pytest.mark.parametrize("name", ["classes", "counts", "huber", "quantiles"])
@pytest.mark.parametrize("capacity", [8192, 500])
def test_dask_and_a_memory_map_equal_a_local_fit(name, capacity, monkeypatch, tmp_path, rng):
    monkeypatch.setattr(sample, "capacity", lambda columns: capacity)
    (X, y, *_), weights = problem(name, 900), rng.integers(1, 3, 900)
    wanted = outputs(elm(name, n_hidden=10).fit(X, y, weights), X)
    model = randnet.dask.fit(elm(name, n_hidden=10), da.from_array(X, (500, 6)), y, weights)
    assert_allclose(outputs(model, X), wanted, atol=5e-3, rtol=5e-3)
    assert model.dual_gap_ <= 1e-3
    np.save(tmp_path / "X.npy", X)
    model.fit(np.load(tmp_path / "X.npy", mmap_mode="r"), y, weights)
    assert_array_equal(outputs(model, X), wanted)


@pytest.mark.parametrize("name", ["classes", "poisson", "quantiles"])
@pytest.mark.parametrize("layer", ["table", "series", "image", "union", "link", "sparse"])
def test_every_layer(name, layer, rng):
    X, y, *_ = problem(name, 500)
    settings = {
        "union": {"layer": ["table", RandomLayer(20)], "n_hidden": "auto"},
        "link": {"direct_link": True},
        "sparse": {},
    }.get(layer, {"layer": layer, "n_hidden": 128})
    if layer in ("series", "image"):
        noise = 0.05 * rng.normal(size=(500, 2, 24))
        X = (X[:, :2, None] - 1) * np.sin(np.arange(24) / 2) ** 2 + noise
        X = X if layer == "series" else np.tile(X.transpose(0, 2, 1)[:, :, None], (1, 1, 8, 1))
    X = sparse.csr_array(X) if layer == "sparse" else X
    model = elm(name, **settings).fit(
        X[:350], y[:350], groups=np.arange(350) // 5 if layer == "link" else None
    )
    assert model.dual_gap_ <= 1e-3
    score = model.score(X[350:], y[350:])
    if name == "quantiles":
        assert score > 0.12
    else:
        plain = model.set_params(loss="squared_error").fit(X[:350], y[:350])
        assert score > max(plain.score(X[350:], y[350:]) - 0.1, 0)


def test_without_probabilities_the_labels_are_the_same():
    X, y, *_ = problem("labels")
    model = elm("labels", probability=False).fit(X, y)
    assert not hasattr(model, "predict_proba")
    assert_array_equal(model.predict(X), elm("labels").fit(X, y).predict_proba(X) > 0.5)


def test_streams_say_why_they_are_absent():
    X, y, *_ = problem("poisson")
    model = readout("poisson").fit(X, y)
    for method in ("partial_fit", "forget"):
        assert not hasattr(model, method)
        with pytest.raises(ValueError, match=f"{method} cannot go with a loss.*Call fit"):
            getattr(model, method)(X, y)
    with pytest.raises(ValueError, match="merge cannot go with a loss"):
        merge([model, model])
    with pytest.raises(ValueError, match="partial_fit cannot go with a loss"):
        model.set_params(loss="squared_error").partial_fit(X, y)


@pytest.mark.parametrize(
    ("settings", "y", "message"),
    [
        ({"loss": "poisson"}, [1, 0, -2, 3], "zero or more, but y is -2 at row 2"),
        ({"loss": "gamma"}, [[1, 1], [1, 0], [2, 2], [3, 3]], "0 at row 1, column 1.*'poisson'"),
        ({"loss": "log_loss"}, [0, 1, 0, 1], "loss must be 'squared_error', 'huber'"),
        ({"quantile": 0.9}, [0, 1, 0, 1], "Set loss='quantile'"),
        ({"loss": "quantile", "quantile": 90}, [0, 1, 0, 1], "between 0 and 1"),
        ({"loss": "quantile", "quantile": [0.5, 0.5]}, [0, 1, 0, 1], "distinct"),
        ({"loss": "quantile", "quantile": [0.1, 0.9]}, np.eye(4), "needs one target"),
        ({"loss": "huber"}, [[1, np.nan], [1, 0], [2, 2], [3, 3]], "fit each target by itself"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(settings, y, message):
    X = np.arange(4.0)[:, None]
    model = ELMRegressor(5, random_state=0).fit(X, X[:, 0])
    before = model.predict(X)
    with pytest.raises(ValueError, match=message):
        model.set_params(**settings).fit(X, y)
    assert_array_equal(model.predict(X), before)


@parametrize_with_checks(
    [
        ELMClassifier(30, loss="log_loss"),
        ELMRegressor(60, loss="huber"),
        ELMRegressor(60, loss="poisson"),
    ],
    expected_failed_checks=lambda model: (
        {"check_regressor_multioutput": "Its y is negative."} if model.loss == "poisson" else {}
    ),
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_scikit_learn_checks(estimator, check):
    check(estimator)
