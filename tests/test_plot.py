import sys

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from sklearn.datasets import load_diabetes, load_iris
from sklearn.exceptions import NotFittedError

from randnet import ELMClassifier, ELMRegressor, ReadoutRegressor, SRCClassifier, plot, study

matplotlib.use("agg")
IRIS, DIABETES = load_iris(return_X_y=True), load_diabetes(return_X_y=True)
OF_MODELS = [plot.alpha_path, plot.lcurve, plot.convergence]
OF_CALIBRATIONS = [plot.width_calibration, plot.alpha_calibration]


@pytest.fixture
def ax():
    """Drawn at the end, since that is when Matplotlib warns of data that a scale cannot show."""
    figure = Figure(dpi=30)
    yield figure.subplots()
    figure.draw_without_rendering()


@pytest.fixture(scope="module")
def model():
    return ELMClassifier(20, random_state=0).fit(*IRIS)


@pytest.fixture(scope="module")
def calibration():
    return study.calibrate(ELMRegressor(30), *DIABETES, n_draws=3, random_state=0)


def assert_line(line, x, y):
    np.testing.assert_array_equal(line.get_xydata(), np.column_stack([x, y]))


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_alpha_path(model, ax):
    assert plot.alpha_path(model, ax=ax) is ax
    path, (*values, mark) = model.path_, ax.lines
    assert mark.get_xdata()[0] == model.alpha_
    assert ax.get_ylim()[0] > 1e-9  # the rounded zero at the largest alpha is left out
    at_choice = [line.get_ydata()[path.alphas == model.alpha_][0] for line in values]
    np.testing.assert_allclose(at_choice, model.readout_.singular_values_, rtol=0.05)
    assert_line(ax.figure.axes[1].lines[0], path.alphas, -path.scores)


def test_lcurve_marks_the_corner(ax):
    model = ELMRegressor(50, penalty="ridge", alpha="lcurve", random_state=0).fit(*DIABETES)
    curve, corner = plot.lcurve(model, ax=ax).lines
    assert_line(curve, model.path_.residual_norms, model.path_.nuclear_norms)
    residual = np.linalg.norm(model.predict(DIABETES[0]) - DIABETES[1])
    expected = [[residual, model.readout_.singular_values_.sum()]]
    np.testing.assert_allclose(corner.get_xydata(), expected, rtol=1e-6)
    assert legend_of(ax) == [f"corner: alpha = {model.alpha_:.3g}"]
    plot.alpha_path(model, ax=ax)
    assert len(ax.figure.axes) == 1  # there is no held-out error


def test_lcurve_calls_no_other_choice_a_corner(model, ax):
    assert legend_of(plot.lcurve(model, ax=ax))[0].startswith("least held-out error")


def test_convergence_compares_solvers(ax):
    for solver in ("newton", "admm"):
        model = ELMClassifier(20, alpha=1.0, solver=solver, tol=1e-3, random_state=0).fit(*IRIS)
        line = plot.convergence(model, ax=ax, label=solver).lines[-1]
        np.testing.assert_array_equal(line.get_xdata(), np.arange(model.n_iter_) + 1)
        np.testing.assert_allclose(line.get_ydata(), model.readout_.dual_gaps_, atol=1e-14)
    assert legend_of(ax) == ["newton", "admm"]


def test_width_calibration(calibration, ax):
    plain, penalised, mark = plot.width_calibration(calibration, ax=ax).lines
    assert_line(plain, calibration.widths, calibration.width_errors.mean(axis=0))
    assert_line(penalised, calibration.widths, calibration.regularized_errors.mean(axis=0))
    assert (mark.get_xdata()[0], ax.get_ylabel()) == (calibration.n_hidden, "validation RMSE")


def test_alpha_calibration(calibration, ax):
    line, mark = plot.alpha_calibration(calibration, ax=ax).lines
    assert_line(line, calibration.alphas, calibration.alpha_errors.mean(axis=0))
    assert mark.get_xdata()[0] == calibration.alpha


@pytest.mark.parametrize("draw", OF_MODELS)
@pytest.mark.parametrize(
    "parameters", [{"alpha": [0, 0.1, 1]}, {"penalty": "rank", "alpha": 1.0}, {"penalty": "ridge"}]
)
def test_unusual_paths_are_drawn(draw, parameters, ax):
    X = IRIS[0]
    model = ReadoutRegressor(**parameters).partial_fit(X[:, :2], X[:, 2:])
    assert np.isfinite(draw(model, ax=ax).lines[0].get_ydata()).any()


@pytest.mark.filterwarnings("ignore:The readout is zero")
def test_a_readout_that_is_zero_throughout(ax):
    model = ReadoutRegressor(alpha=[1e9, 1e10]).fit(*DIABETES)
    assert plot.alpha_path(model, ax=ax).get_yscale() == "linear"
    with pytest.raises(ValueError, match="no L-curve"):
        plot.lcurve(model, ax=ax)


def test_a_new_figure_by_default(model, calibration):
    try:
        drawn = [draw(model) for draw in OF_MODELS] + [f(calibration) for f in OF_CALIBRATIONS]
        assert len({ax.figure for ax in drawn}) == 5
    finally:
        pyplot.close("all")


def test_refusals_open_no_figure(model):
    for draw in OF_MODELS:
        with pytest.raises(NotFittedError):
            draw(ELMClassifier())
        with pytest.raises(TypeError, match="got a SRCClassifier"):
            draw(SRCClassifier())
    for draw in (plot.alpha_path, plot.lcurve):
        with pytest.raises(ValueError, match="needs a model that chose its alpha"):
            draw(ReadoutRegressor(alpha=1.0).fit(*DIABETES))
    for draw in OF_CALIBRATIONS:
        with pytest.raises(TypeError, match=r"study\.calibrate"):
            draw(model)
    assert pyplot.get_fignums() == []


def test_the_missing_extra_is_named(model, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"randnet\[plot\]"):
        plot.convergence(model)


def test_intervals_of_counts_stand_at_their_predictions():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2))
    y = rng.poisson(np.exp(X[:, 0] - 1))
    model = ELMRegressor(20, loss="poisson", random_state=0).fit(X, y)
    np.testing.assert_allclose(plot.intervals(model, X, y).lines[0].get_xdata(), model.predict(X))
