import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_iris

from randnet import ELMClassifier, ELMRegressor, study

X, y = load_diabetes(return_X_y=True)
TRAIN, VALIDATION, TEST = ((X[k::3], y[k::3]) for k in range(3))


def rmse(model, rows):
    return np.sqrt(np.mean((model.predict(rows[0]) - rows[1]) ** 2))


def search(model, test=TEST):
    return study.local_search(
        model, *TRAIN, validation=VALIDATION, test=test, max_moves=15, random_state=0
    )


@pytest.mark.parametrize("weights", ["gaussian", "hadamard"])
def test_the_result_is_the_first_layer_with_the_accepted_swaps(weights):
    model = ELMRegressor(4, weights=weights, random_state=0)
    found, first = search(model), clone(model).fit(*TRAIN)
    assert found.accepted.any()
    expected = np.array(first.layer_.weights_)
    for pair in found.swaps[found.accepted]:
        expected[pair] = expected[pair[::-1]]
    assert_array_equal(found.estimator.layer_.weights_, expected)
    assert_array_equal(found.estimator.layer_.bias_, first.layer_.bias_)
    assert found.estimator.alpha_ == first.alpha_

    assert found.validation_error_before == pytest.approx(rmse(first, VALIDATION))
    assert found.validation_error_after == found.validation_errors.min()
    assert found.validation_error_after == pytest.approx(rmse(found.estimator, VALIDATION))
    assert found.gain == pytest.approx(rmse(first, TEST) - rmse(found.estimator, TEST))
    assert_array_equal(found.to_frame().accepted, found.accepted)


def test_the_found_model_survives_cloning_and_pickling():
    best = search(ELMRegressor(4)).estimator
    assert_allclose(clone(best).fit(*TRAIN).predict(X), best.predict(X))
    assert_array_equal(pickle.loads(pickle.dumps(best)).predict(X), best.predict(X))


def test_the_test_rows_steer_nothing():
    honest, scrambled = search(ELMRegressor(4)), search(ELMRegressor(4), (TEST[0], -TEST[1]))
    assert_array_equal(honest.validation_errors, scrambled.validation_errors)
    assert_array_equal(honest.accepted, scrambled.accepted)


def test_it_stops_when_no_swap_helps():
    found = study.local_search(ELMClassifier(3), *load_iris(return_X_y=True), random_state=0)
    assert len(found.swaps) < 100
    assert len(np.unique(found.swaps[-6:], axis=0)) == 6
    assert not found.accepted[-5:].any()


def test_refusals():
    with pytest.raises(ValueError, match="one feature"):
        study.local_search(ELMRegressor(4), X[:, :1], y)
    with pytest.raises(ValueError, match="max_moves"):
        study.local_search(ELMRegressor(4), X, y, max_moves=0)
