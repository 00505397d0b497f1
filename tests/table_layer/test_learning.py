"""What the table layer computes, what it finds, and what it must not see."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, GroupKFold

from randnet import ReadoutRegressor, TableLayer
from randnet._data.cells import read_cells, table_of
from randnet._graph.interpreter import evaluate
from randnet._graph.operations import Operation
from table_layer.problems import awkward_rows, classifier, fitted, mixed, regressor


def rmse(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


def twin(layer, table):
    X = layer._text_inputs().coded(read_cells(table_of(table), layer._column_readings), slice(None))
    return evaluate(layer._operations(Operation(X.shape[1])), X)


@pytest.mark.parametrize("task", ["values", "classes"])
def test_the_features_match_their_numpy_twin(every_core, task):
    layer, table = fitted(task).layer_, awkward_rows()
    wanted = twin(layer, table)
    np.testing.assert_allclose(layer.transform(table), wanted, atol=1e-12)
    single = every_core.Features(layer._map, "float32")
    cells = read_cells(table_of(table), layer._column_readings)
    found = single.transform(every_core.Context(1), every_core.Rows(cells))
    np.testing.assert_allclose(found, wanted, atol=1e-4)


def test_the_twin_with_a_diagonal_metric(rng):
    X = rng.normal(size=(300, 140))
    layer = TableLayer(40, random_state=0).fit(X, X[:, 0])
    assert layer._map.parts["metric"].shape == (1, 140)
    np.testing.assert_allclose(layer.transform(X), twin(layer, X), atol=1e-12)


def test_a_row_has_the_same_features_in_any_batch():
    layer, table = fitted().layer_, awkward_rows()
    alone = np.vstack([layer.transform(table[k : k + 1]) for k in range(40)])
    np.testing.assert_allclose(alone, layer.transform(table)[:40], atol=1e-13)


@pytest.mark.parametrize(
    ("date_for_trees", "most"),
    [(lambda when: when.astype("int64"), 0.8), (lambda when: when.dt.day_of_week, 1.02)],
    ids=["beats trees on the raw date", "matches trees that are told the weekday"],
)
def test_against_boosting_on_a_mixed_table(date_for_trees, most):
    (table, y), new = mixed(3000), mixed(2000, seed=1)

    def for_trees(rows):
        rows = rows.drop(columns="id").astype({"colour": "category", "town": "category"})
        return rows.assign(when=date_for_trees(rows.when))

    trees = HistGradientBoostingRegressor(random_state=0).fit(for_trees(table), y)
    ours = regressor(n_hidden="auto").fit(table, y)
    assert rmse(ours, *new) < most * rmse(trees, for_trees(new[0]), new[1])


def test_constant_and_id_columns_get_no_coordinates():
    used = set(fitted().feature_names_in_[fitted().layer_._map.parts["curves"][:, 0].astype(int)])
    assert used == set(fitted().feature_names_in_) - {"constant", "id"}
    assert not any("/" in text and text[0] == "0" for text in fitted().layer_._texts)


def test_a_table_of_nothing_useful_predicts_the_mean():
    table, y = mixed(200)
    with pytest.warns(UserWarning, match="readout is zero"):
        model = regressor().fit(table[["constant", "id"]], y)
    np.testing.assert_allclose(model.predict(table[["constant", "id"]]), y.mean())


def test_the_metric_finds_the_direction_that_matters(rng):
    X, direction = rng.normal(size=(3000, 10)), np.array([1, -1, 1] + [0] * 7) / np.sqrt(3)
    layer = TableLayer(90, random_state=0).fit(X, np.sin(X @ direction * 2))
    assert abs(np.linalg.svd(layer._map.parts["metric"])[0][:, 0] @ direction) > 0.98


def test_a_rule_finds_a_planted_box(rng):
    X = rng.integers(10, size=(3000, 6)).astype(float)
    y = ((X[:, 1] > 6) & (X[:, 4] < 3)).astype(float)
    layer = TableLayer(90, random_state=0).fit(X, y + 0.1 * rng.normal(size=3000))
    rules = layer.transform(X)[:, -len(layer._map.parts["rules"]) :] > 0
    assert (rules == y[:, None]).all(axis=0).any()


def test_mean_targets_follow_a_groupby(rng):
    levels = rng.integers(30, size=6000)
    y = rng.normal(size=30)[levels] + rng.normal(size=6000)
    X = np.column_stack([levels, rng.normal(size=6000)])
    parts = TableLayer(30, random_state=0).fit(X, y)._map.parts
    assert parts["curves"][1].tolist() == [0, 1, 0, 30, 1]  # a lookup, after the column's line
    found, wanted = parts["values"][32:62], pd.Series(y).groupby(levels).mean()
    assert abs(np.corrcoef(found, wanted)[0, 1]) > 0.995


@pytest.mark.parametrize("kind", [str, int])
def test_thousands_of_levels(rng, kind):
    effects, names = rng.normal(size=2000), rng.permutation(10**5)[:2000].astype(kind)
    levels = rng.integers(2000, size=22_000)
    X = pd.DataFrame({"shop": names[levels], "x": rng.normal(size=len(levels))})
    y = effects[levels] + X.x + 0.5 * rng.normal(size=len(levels))
    model = regressor().fit(X[:20_000], y[:20_000])
    assert rmse(model, X[20_000:], y[20_000:]) < 0.6  # the noise is 0.5, and the shops add 1
    unseen = pd.DataFrame({"shop": np.array([10**5 + 1] * 2).astype(kind), "x": [-1, 1]})
    np.testing.assert_allclose(model.predict(unseen), [-1, 1], atol=0.4)


@pytest.mark.parametrize("kind", [str, int, "category"])
def test_a_level_is_judged_apart_from_the_columns_that_go_with_it(rng, kind):
    shops, effects = rng.integers(1000, size=12_000), rng.normal(size=1000)
    x = rng.normal(size=1000)[shops] + rng.normal(size=len(shops))
    X = pd.DataFrame({"shop": shops, "x": x}).astype({"shop": kind})
    y = 2 * np.sin(2 * x) + effects[shops] + 0.5 * rng.normal(size=len(shops))
    # Means of y itself would carry the sine's variance over ten rows, for an error above 0.65.
    assert rmse(regressor().fit(X[:10_000], y[:10_000]), X[10_000:], y[10_000:]) < 0.58


def test_only_an_automatic_width_narrows_on_noisy_targets(rng):
    X, noise = rng.normal(size=(3000, 4)), rng.normal(size=3000)
    clean, noisy = (TableLayer(random_state=0).fit(X, X[:, 0] + k * noise) for k in (0.1, 5))
    assert (clean.n_hidden_, noisy.n_hidden_) == (1792, 896)
    assert TableLayer(1792, random_state=0).fit(X, X[:, 0] + 5 * noise).n_hidden_ == 1792


def test_rare_levels_do_not_leak_their_targets(rng):
    users = [
        f"user {number}" for number in rng.integers(1000, size=6000)
    ]  # digits would be numbers
    X = pd.DataFrame({"user": users, "x": rng.random(6000)})
    y = rng.random(6000) < np.where(X.x > 0.5, 0.8, 0.2)
    model = classifier(n_hidden=600).fit(X[:3000], y[:3000])
    assert log_loss(y[3000:], model.predict_proba(X[3000:])) < 0.53  # the best is 0.50


def test_fit_transform_leaves_a_rows_own_target_out(rng):
    X = pd.DataFrame({"user": rng.integers(700, size=3000).astype(str)}).assign(x=rng.random(3000))
    y, layer = rng.normal(size=700)[X.user.astype(int)] + rng.normal(size=3000), TableLayer(60)
    crossed = layer.fit_transform(X, y)
    scores = [ReadoutRegressor().fit(H, y).score(H, y) for H in (crossed, layer.transform(X))]
    assert scores[0] < 0.45 < 0.5 < scores[1]  # the levels explain half of the variance


def test_pure_noise_is_not_mistaken_for_skill(rng):
    X, y = rng.normal(size=(4000, 8)), rng.random(4000) < 0.5
    model = classifier(n_hidden=600).fit(X[:2000], y[:2000])
    assert -model.path_.scores.max() > 0.245
    assert log_loss(y[2000:], model.predict_proba(X[2000:])) < 0.71


def test_the_layer_never_sees_the_targets_of_a_fifth_of_the_rows(rng):
    X, y = rng.normal(size=(150, 3)), rng.integers(3, size=150)
    metric = TableLayer(20, random_state=0).fit(X, y)._map.parts["metric"]
    unseen = np.zeros(150, bool)
    for row in range(150):
        changed = np.where(np.arange(150) == row, (y + 1) % 3, y)
        found = TableLayer(20, random_state=0).fit(X, changed)._map.parts["metric"]
        unseen[row] = np.array_equal(found, metric)
    assert 18 < unseen.sum() < 45
    # Only those rows choose alpha: a readout of zero errs as their classes say.
    shares = np.bincount(y[~unseen]) / np.sum(~unseen)
    model = classifier(n_hidden=20, alpha=[1e8, 1e9], cv=[(np.flatnonzero(~unseen), range(150))])
    with pytest.warns(UserWarning, match="readout is zero"):
        path = model.fit(X, y).path_
    wanted = np.mean((np.eye(3)[y[unseen]] - shares) ** 2)
    assert -path.scores[0] == pytest.approx(wanted, rel=0.01)


@pytest.mark.parametrize("spoil", [lambda x: 1e40 * x, lambda x: x + 1e9, lambda x: np.exp(9 * x)])
def test_units_and_tails_hardly_matter(rng, spoil):
    X = rng.normal(size=(3000, 3))
    y = np.sin(2 * X[:, 0]) + X[:, 1] + 0.3 * rng.normal(size=3000)
    X[:, 0] = spoil(X[:, 0])
    X[:5, 1] = -9999
    assert rmse(regressor().fit(X[:2000], y[:2000]), X[2000:], y[2000:]) < 0.36


def test_dates_give_their_phases(rng):
    when = pd.Series(np.datetime64("2020-01-01") + rng.integers(10**8, size=5000).astype("m8[s]"))
    y = np.sin(when.dt.hour / 4) + (when.dt.day_of_week == 2) + (when.dt.month == 12)
    is_past, X = when < "2022-07-01", when.to_frame("when")
    model = regressor(n_hidden=600).fit(X[is_past], y[is_past])
    assert model.score(X[~is_past], y[~is_past]) > 0.95


@pytest.mark.parametrize("penalty", ["nuclear", "ridge", "rank", None])
def test_every_penalty_is_certified(penalty):
    (table, y), (new, new_y) = mixed(), mixed(500, seed=1)
    model = regressor(penalty=penalty).fit(table, np.column_stack([y, 1000 * y, table.visits]))
    assert model.dual_gap_ <= 1e-6
    assert spearmanr(model.predict(new)[:, 1], new_y)[0] > 0.8


@pytest.mark.parametrize("precision", ["float32", "int16"])
def test_coarser_precisions_agree(precision):
    new = mixed(1000, seed=1)
    table, y = mixed()
    # The rows' hashes choose the draw, and the last bit of an exponential depends on the platform.
    table = table.astype({"income": np.float32})
    model, exact = (regressor(precision=one).fit(table, y) for one in (precision, "float64"))
    assert rmse(model, *new) == pytest.approx(rmse(exact, *new), rel=0.01)


def test_threads_do_not_change_the_layer():
    one, two = (regressor(n_jobs=jobs).fit(*mixed()).layer_._map.parts for jobs in (1, 2))
    np.testing.assert_equal(one, two)


def test_labels_groups_and_searches():
    table, y = mixed()
    labels = np.column_stack([y > 1, table.member]).astype(int)
    assert classifier().fit(table, labels).score(*(table, labels)) > 0.8
    grouped = regressor(cv=GroupKFold(3)).fit(table, y, groups=table.town)
    assert grouped.score(*mixed(500, seed=1)) > 0.6
    model = regressor(n_hidden="auto", layer=TableLayer())
    search = GridSearchCV(model, {"layer__n_hidden": [3, 90]}, cv=2).fit(table, y)
    assert search.best_estimator_.n_hidden_ == 90


def test_a_weight_is_a_repeated_row(rng):
    (table, y), counts = mixed(600), rng.integers(3, size=600)
    rows = np.repeat(np.arange(600), counts)
    weighted = regressor().fit(table, y, counts).predict(table)
    np.testing.assert_allclose(
        regressor().fit(table.iloc[rows], y[rows]).predict(table), weighted, atol=1e-6
    )


def test_a_small_truth_table_is_learned_whole():
    X = np.array([[a, b, c] for a in "xyz" for b in "pq" for c in "uv"] * 30)
    y = (X[:, 0] == "x") ^ (X[:, 1] == "p") ^ (X[:, 2] == "u")
    assert classifier().fit(X, y).score(X, y) == 1


def test_whole_numbers_with_many_values_are_not_classes():
    table, y = mixed()
    counts = np.round(100 * y).astype(int)
    alone = TableLayer(150, random_state=0).fit(table, counts)
    np.testing.assert_equal(alone._map.parts, regressor().fit(table, counts).layer_._map.parts)
