import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE, SelectFromModel

import randnet
from randnet import ELMClassifier, ELMRegressor, ReadoutRegressor, plot
from table_layer.problems import fitted

SLOPES = np.array([0, 3, 0, -2, 1, 0])
LAYERS = [
    {},
    {"layer": "table"},
    {"weights": "hadamard"},
    {"direct_link": True, "activation": "relu"},
    {"alpha": 0.01},
]


@pytest.fixture
def linear(rng):
    """The columns have different units, and the last is constant."""
    X = rng.normal(size=(1500, 6))
    return X * [1, 1000, 1e-3, 1, 5, 0] + 3, X @ SLOPES + 0.1 * rng.normal(size=1500)


@pytest.mark.parametrize("parameters", LAYERS, ids=str)
def test_a_linear_model_has_its_standardised_slopes(linear, parameters):
    found = ELMRegressor(200, random_state=0, **parameters).fit(*linear).feature_importances_
    np.testing.assert_allclose(found, np.abs(SLOPES) / 6, atol=0.04)
    assert found.sum() == pytest.approx(1)
    assert found[-1] == 0


def test_the_plain_layer_matches_finite_differences(rng):
    X = rng.normal(size=(4000, 4)) * [1, 2, 3, 4]
    Y = np.column_stack([X[:, 0] * X[:, 1], 1000 * np.sin(X[:, 2] / 3)])
    model = ELMRegressor(100, random_state=0).fit(X, Y)
    scores = model.predict(X)
    changes = [
        (model.predict(X + 1e-4 * step) - scores) / scores.std(0) for step in np.diag(X.std(0))
    ]
    wanted = np.linalg.norm(changes, axis=(1, 2))
    np.testing.assert_allclose(model.feature_importances_, wanted / wanted.sum(), atol=0.02)


def test_they_are_by_original_column():
    found = dict(zip(fitted().feature_names_in_, fitted().feature_importances_, strict=True))
    assert found["id"] == found["constant"] == 0
    useful = min(found[name] for name in ("colour", "size", "income", "town", "when"))
    assert useful > 2 * max(found["member"], found["visits"])


@pytest.mark.parametrize("layer", [None, "table"])
@pytest.mark.parametrize("selector", [RFE, SelectFromModel])
def test_selectors(linear, selector, layer):
    X, y = linear
    model = ELMClassifier(100, layer=layer, random_state=0)
    options = (
        {"n_features_to_select": 3} if selector is RFE else {"max_features": 3, "threshold": 0}
    )
    np.testing.assert_array_equal(
        selector(model, **options).fit(X, y > 0).get_support(), SLOPES != 0
    )


def test_a_file_keeps_those_of_the_plain_layer(linear, tmp_path):
    model = ELMRegressor(50, input_scaling="global", random_state=0).fit(*linear)
    randnet.save(model, tmp_path / "model")
    np.testing.assert_array_equal(
        randnet.load(tmp_path / "model").feature_importances_, model.feature_importances_
    )


def test_a_layer_from_an_earlier_release_judges_by_its_scaling(linear):
    model = ELMRegressor(50, input_scaling="standard", random_state=0).fit(
        linear[0][:, :5], linear[1]
    )
    wanted = model.feature_importances_
    del model.layer_._spread
    np.testing.assert_allclose(model.feature_importances_, wanted, atol=1e-9)


def test_the_plot():
    model = fitted()
    ax = plot.importances(model, top=4, ax=Figure().subplots())
    order = np.argsort(-model.feature_importances_)[:4]
    assert [label.get_text() for label in ax.get_yticklabels()] == list(
        model.feature_names_in_[order]
    )
    assert [bar.get_width() for bar in ax.patches] == list(model.feature_importances_[order])
    assert "5 more columns" in ax.get_xlabel()
    with pytest.raises(NotFittedError):
        plot.importances(ELMRegressor())
    with pytest.raises(TypeError, match="needs an ELM"):
        plot.importances(ReadoutRegressor())
