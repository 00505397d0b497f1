"""The table layer in streams, clusters, files and pipelines."""

import pickle

import dask.dataframe as dd
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline

import randnet
import randnet.dask
from randnet import ReadoutRegressor, TableLayer, merge, study
from randnet._data import sample
from randnet._runtime import core
from table_layer.problems import awkward_rows, classifier, fitted, mixed, regressor


def on_layer():
    return regressor(n_hidden="auto", layer=fitted().layer_)


def assert_same(a, b, tolerance=1e-6):
    np.testing.assert_allclose(a.predict(awkward_rows()), b.predict(awkward_rows()), atol=tolerance)


def test_streams_and_merges_equal_one_fit():
    table, y = mixed()
    stream, parts = on_layer(), []
    for rows in np.array_split(np.argsort(y), 3):
        stream.partial_fit(table.iloc[rows], y[rows])
        parts.append(on_layer().fit(table.iloc[rows], y[rows]))
    assert_same(stream, fitted())
    assert_same(merge(parts), fitted())


def test_forget_undoes_a_batch_with_new_levels():
    more, y = awkward_rows(), np.arange(200.0) / 100
    with pytest.warns(UserWarning, match="has common levels that the layer was not drawn from"):
        model = regressor().partial_fit(*mixed()).partial_fit(more, y)
    assert np.abs(model.predict(more) - fitted().predict(more)).max() > 0.1
    assert_same(model.forget(more, y), fitted())


def test_forget_leaves_the_layer_as_it_is():
    table, y = mixed()
    model = regressor().fit(table, y).forget(table[:300], y[:300])
    np.testing.assert_equal(model.layer_._map.parts, fitted().layer_._map.parts)
    assert_same(model, on_layer().fit(table[300:], y[300:]))


def test_a_stream_may_begin_with_one_class():
    table, y = mixed()
    model = classifier().partial_fit(table[y > 1], y[y > 1] > 1)
    assert model.partial_fit(table[y <= 1], y[y <= 1] > 1).score(table, y > 1) > 0.7


def test_a_layer_from_a_tiny_first_batch_is_reported_once():
    table, y = mixed(2500)
    table = table.drop(columns="town")  # whose levels would not repeat in so few rows
    model = regressor().partial_fit(table[:30], y[:30])
    with pytest.warns(UserWarning, match="drawn from only 30 rows"):
        model.partial_fit(table[30:2400], y[30:2400])
    model.partial_fit(table[2400:], y[2400:])


def test_models_on_their_own_layers_do_not_merge():
    with pytest.raises(ValueError, match="Fit one layer"):
        merge([fitted(), regressor().fit(*mixed(seed=1))])


def test_a_given_layer_refuses_columns_of_another_kind():
    table, y = mixed(50)
    with pytest.raises(ValueError, match="'colour' of X holds numbers"):
        on_layer().fit(table.assign(colour=1), y)


@pytest.mark.parametrize("capacity", [8192, 400])
def test_dask_equals_a_local_fit(capacity, monkeypatch):
    monkeypatch.setattr(sample, "capacity", lambda columns: capacity)
    table, y = mixed()
    table = table.assign(y=y).sort_values("colour", ignore_index=True)
    table.loc[:499, "size"] = np.nan  # a whole partition
    frame = dd.from_pandas(table, npartitions=3)
    X, y = table.drop(columns="y"), table.y
    model, local = randnet.dask.fit(regressor(), frame[X.columns], frame.y), regressor().fit(X, y)
    assert model.layer_._texts == local.layer_._texts
    assert_same(model, local)
    found = randnet.dask.predict(model, frame[X.columns]).compute()
    np.testing.assert_allclose(found, local.predict(X), atol=1e-6)


@pytest.mark.parametrize("task", ["values", "classes"])
def test_files_and_pickles_keep_the_whole_model(task, tmp_path):
    model, rows = fitted(task), awkward_rows()
    randnet.save(model, tmp_path / "model")
    for copy in (randnet.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.predict(rows), model.predict(rows))
        np.testing.assert_array_equal(copy.feature_importances_, model.feature_importances_)
        assert randnet.to_c(copy) == randnet.to_c(model)
        with pytest.raises(ValueError, match="'size' of X holds texts"):
            copy.predict(rows.assign(size="large"))


def test_a_saved_stream_resumes(tmp_path):
    table, y = mixed()
    randnet.save(on_layer().partial_fit(table[:700], y[:700]), tmp_path / "m", resumable=True)
    assert_same(randnet.load(tmp_path / "m").partial_fit(table[700:], y[700:]), fitted())


@pytest.mark.parametrize(
    "name", ["curves", "tests", "rules", "knots", "values", "metric", "centres", "trends"]
)
def test_damaged_parts_are_refused_or_harmless(name, rng):
    parts, rows = fitted().layer_._map.parts, core.Rows(np.ones((3, 9)))
    with pytest.raises(ValueError, match="'"):
        core.FeatureMap("table", parts | {name: np.full_like(parts[name], 1e9)})
    for value in (-2, -1, 0, 0.5, 3, 500, 1e18):
        damaged = parts[name].copy()
        damaged.flat[rng.integers(damaged.size)] = value
        try:
            found = core.FeatureMap("table", parts | {name: damaged})
        except ValueError:
            continue
        H = core.Features(found, "float64").transform(core.Context(1), rows)
        assert np.abs(H[:, : -len(parts["trends"])]).max() <= 1
        assert np.isfinite(H).all()


def test_pipelines():
    (table, y), new = mixed(), mixed(500, seed=1)
    columns = make_column_transformer(("drop", ["id"]), remainder="passthrough")
    for steps in [(columns, regressor()), (TableLayer(150), ReadoutRegressor())]:
        pipeline = clone(make_pipeline(*steps)).set_output(transform="pandas")
        assert pipeline.fit(table, y).score(*new) > 0.7


def test_leave_one_out_refuses_a_layer_that_would_see_the_targets():
    with pytest.raises(ValueError, match="table layer"):
        study.leave_one_out(regressor(), *mixed(200))
