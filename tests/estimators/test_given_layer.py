import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV

import randnet.dask
from randnet import ELMClassifier, ELMRegressor, RandomLayer, SparseELMClassifier, study
from storage.helpers import assert_same, reloaded

X, Y = load_iris(return_X_y=True, as_frame=True)
ESTIMATORS = [ELMClassifier, ELMRegressor, SparseELMClassifier]


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("weights", ["gaussian", "hadamard", "pairs"])
def test_an_unfitted_layer_is_the_models_own_parameters(estimator, weights):
    settings = {"n_hidden": 20, "weights": weights, "direct_link": True, "random_state": 3}
    layer, sample_weight = RandomLayer(**settings), np.arange(150) % 3
    model = estimator(layer=layer).fit(X, Y, sample_weight)
    expected = estimator(**settings).fit(X, Y, sample_weight)
    assert_same(model.layer_, expected.layer_)
    assert_array_equal(model.predict(X), expected.predict(X))
    assert vars(layer) == vars(RandomLayer(**settings))


def test_a_search_reaches_the_layers_parameters():
    widths = [1, 30]
    given = ELMClassifier(layer=RandomLayer(random_state=0))
    found = GridSearchCV(given, {"layer__n_hidden": widths}, cv=3).fit(X, Y)
    own = GridSearchCV(ELMClassifier(random_state=0), {"n_hidden": widths}, cv=3).fit(X, Y)
    assert_array_equal(found.cv_results_["mean_test_score"], own.cv_results_["mean_test_score"])
    assert found.best_estimator_.n_hidden_ == 30


@pytest.mark.parametrize(("of_layer", "used"), [(None, 7), (1, 1)])
def test_a_layer_without_a_seed_takes_the_models(of_layer, used):
    model = ELMClassifier(layer=RandomLayer(9, random_state=of_layer), random_state=7).fit(X, Y)
    assert_array_equal(model.layer_.weights_, RandomLayer(9, random_state=used).fit(X).weights_)


def test_each_fit_draws_anew_and_a_stream_draws_once():
    model = ELMClassifier(layer=RandomLayer(9, random_state=0)).fit(X, Y)
    assert model.fit(X.iloc[:, :2], Y).layer_.weights_.shape == (2, 9)
    stream = clone(model).partial_fit(X[::2], Y[::2])
    first = stream.layer_
    assert stream.partial_fit(X[1::2], Y[1::2]).layer_ is first


def test_dask_and_files_take_an_unfitted_layer(tmp_path):
    model = ELMClassifier(layer=RandomLayer(9, weights="pairs"), probability=False, alpha=1)
    model.set_params(random_state=0)
    fitted = randnet.dask.fit(clone(model), da.from_array(X.to_numpy(), chunks=40), Y.to_numpy())
    np.testing.assert_allclose(fitted.layer_.weights_, model.fit(X, Y).layer_.weights_, atol=1e-12)
    assert_same(reloaded(model, tmp_path, resumable=True), model)


def test_a_fitted_layer_is_used_as_it_is_and_survives_cloning_if_frozen():
    layer = RandomLayer(25).fit(X[::10])
    for model in (ELMClassifier(layer=layer), clone(ELMClassifier(layer=FrozenEstimator(layer)))):
        assert_array_equal(model.fit(X, Y).layer_.weights_, layer.weights_)
    redrawn = clone(ELMClassifier(layer=layer)).fit(X, Y).layer_
    np.testing.assert_allclose(redrawn.input_offset_, X.mean())


def test_the_models_own_layer_parameters_are_not_silently_ignored():
    with pytest.warns(UserWarning, match="n_hidden has no effect.*layer__n_hidden") as caught:
        model = ELMClassifier(50, layer=RandomLayer(9)).fit(X, Y)
    assert (model.n_hidden_, caught[0].filename) == (9, __file__)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize(
    ("layer", "cause"),
    [
        (RandomLayer(0), "n_hidden must be"),
        (RandomLayer, "layer must be"),
        (FrozenEstimator(RandomLayer()), "frozen but not fitted"),
    ],
    ids=["parameter", "class", "frozen"],
)
def test_a_bad_layer_leaves_the_model_as_it_was(estimator, layer, cause):
    model = estimator(random_state=0).fit(X, Y)
    before = model.predict(X)
    with pytest.raises(ValueError, match=cause):
        model.set_params(layer=layer).fit(X.iloc[:, :2], Y)
    assert_array_equal(model.predict(X), before)


@pytest.mark.parametrize("is_fitted", [False, True], ids=["unfitted", "unfitted by the clone"])
def test_leave_one_out_refuses_a_layer_that_would_see_the_targets(is_fitted):
    layer = RandomLayer(9, weights="pairs")
    with pytest.raises(ValueError, match="would have seen"):
        study.leave_one_out(ELMClassifier(layer=layer.fit(X, Y) if is_fitted else layer), X, Y)
