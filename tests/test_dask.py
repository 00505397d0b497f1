import importlib
import os
import pickle
import sys

import dask
import dask.array as da
import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
import psutil
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold

import randnet.dask
from problems import fastest_precision
from randnet import (
    ELMClassifier,
    ELMRegressor,
    RandomLayer,
    ReadoutClassifier,
    ReadoutRegressor,
)
from randnet._data.sample import capacity
from randnet._runtime import core
from randnet._training.settings import THRESHOLDS
from streams.problems import (
    TARGETS,
    assert_close,
    assert_same_model,
    assert_same_moments,
    make_problem,
    refused,
)


@pytest.fixture(scope="module")
def cluster_client():
    with (
        # By default the cluster gives up on a killed worker that takes 15 s to start again.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "120s"}),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            host="127.0.0.1",
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def client(cluster_client):
    with cluster_client.as_current(), dask.config.set(scheduler="dask.distributed"):
        yield cluster_client


@pytest.fixture(autouse=True)
def _one_thread_unless_on_the_cluster():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def sorted_problem(rng, rows, target, **options):
    """No partition is like another in its classes, or in the scale of its first column."""
    problem = make_problem(rng, rows, target, columns=6, **options)
    order = np.argsort(problem.y if problem.y.ndim == 1 else problem.y[:, 0])
    problem.X, problem.y = problem.X[order], problem.y[order]
    problem.X[:, 0] *= np.geomspace(1, 1000, rows)
    return problem


def elm_for(target, **settings):
    estimator = ELMClassifier if target in ("classes", "labels") else ELMRegressor
    return estimator(**{"n_hidden": 24, "random_state": 0, "penalty": "ridge", **settings})


def assert_matches_local(model, problem, chunks, tolerance=1e-8):
    X = da.from_array(problem.X, chunks=(chunks, 4))
    fitted = randnet.dask.fit(clone(model), X, da.from_array(problem.y, 70), problem.weights)
    local = model.fit(problem.X, problem.y, problem.weights)
    assert_same_moments(fitted, local, tolerance)
    assert_same_model(fitted, local, problem.X, tolerance)
    return fitted


@pytest.mark.parametrize("target", TARGETS)
def test_the_cluster_matches_the_local_fit_on_sorted_rows(client, target, rng):
    problem = sorted_problem(rng, 400, target, weighted=True, duplicates=True)
    model = elm_for(target, penalty="nuclear", n_hidden=24)
    fitted = assert_matches_local(model, problem, 70, 1e-6)
    predicted = randnet.dask.predict(fitted, da.from_array(problem.X, chunks=150))
    expected = fitted.predict(problem.X)
    assert (predicted.shape, predicted.dtype) == (expected.shape, expected.dtype)
    if target in ("classes", "labels"):
        assert_array_equal(predicted.compute(), expected)
    else:
        assert_close(predicted.compute(), expected, 1e-12)


def test_parquet_on_the_cluster(client, rng, tmp_path):
    problem = sorted_problem(rng, 400, "classes", weighted=True)
    names = list("abcdef")
    table = pd.DataFrame(problem.X, columns=names).assign(y=problem.y, w=problem.weights)
    for k in range(8):
        table[50 * k : 50 * k + 50].to_parquet(tmp_path / f"part.{k}.parquet")
    frame = dd.read_parquet(tmp_path)
    frame, table = frame[frame.y != "fig"], table[table.y != "fig"]  # empties a partition

    model = randnet.dask.fit(elm_for("classes"), frame[names], frame.y, frame.w)

    assert model.feature_names_in_.tolist() == model.layer_.feature_names_in_.tolist() == names
    assert_same_model(model, clone(model).fit(table[names], table.y, table.w), table[names])
    assert_array_equal(randnet.dask.predict(model, frame[names]), model.predict(table[names]))
    probabilities = randnet.dask.predict_proba(model, frame[names]).compute()
    assert_close(probabilities, model.predict_proba(table[names]), 1e-12)


def test_a_worker_reports_the_partition_of_a_bad_value(client, rng):
    X, y = rng.normal(size=(90, 3)), rng.normal(size=90)
    model = ELMRegressor(5).fit(X[:, :2], y)
    X[65, 1] = np.nan
    with refused(model, "partition 2: Input X contains NaN at row 5, column 1"):
        randnet.dask.fit(model, da.from_array(X, chunks=30), y)


def test_a_worker_killed_while_summing_moments_changes_nothing(client, rng, tmp_path):
    problem = sorted_problem(rng, 1200, "classes")
    reads, here = tmp_path / "reads", os.getpid()

    def fatal(block):
        """Kills its worker at the eighth partition of the second pass."""
        assert os.getpid() != here
        for number in range(100):  # creating a file is atomic, so each read has its own number
            try:
                (reads / str(number)).touch(exist_ok=False)
            except FileExistsError:
                continue
            if number == 12 + 7:
                psutil.Process().kill()
            return block

    reads.mkdir()
    workers = set(client.run(os.getpid).values())
    X, y = da.from_array(problem.X, chunks=(100, -1)), da.from_array(problem.y, 100)
    model = randnet.dask.fit(elm_for("classes"), X.map_blocks(fatal, meta=X._meta), y)

    assert len(list(reads.iterdir())) > 2 * 12
    client.wait_for_workers(2, timeout=120)
    assert len(workers - set(client.run(os.getpid).values())) == 1
    assert_same_model(model, clone(model).fit(problem.X, problem.y), problem.X)
    assert_same_moments(model, randnet.dask.fit(clone(model), X, y), 0)


@pytest.mark.parametrize(
    "settings",
    [
        {"weights": "pairs"},
        {"weights": "pairs", "alpha": 1, "probability": False},
        {"weights": "hadamard", "input_scaling": "minmax", "direct_link": True},
        {"n_hidden": "auto", "alpha": 1},
        {"penalty": "rank", "fit_intercept": False},
        {"penalty": None, "probability": False},
        {"class_weight": "balanced"},
        {"class_weight": {"fig": 0, "pear": 2.5}},
    ],
    ids=str,
)
def test_settings_mean_what_they_mean_locally(settings, rng):
    problem = sorted_problem(rng, 300, "classes", weighted=True)
    problem.weights[35:85] = 0
    assert_matches_local(elm_for("classes", **settings), problem, 20)


@pytest.mark.parametrize("estimator", [ReadoutClassifier, ReadoutRegressor])
@pytest.mark.parametrize("rows", [20, 200])
def test_readouts_on_sparse_blocks(estimator, rows, rng):
    problem = make_problem(rng, rows, "labels")
    X, y = (
        da.from_array(table, (size, -1)).map_blocks(sparse.csr_matrix)
        for table, size in ((problem.X, 9), (problem.y, 13))
    )
    model = randnet.dask.fit(estimator(penalty="ridge", alpha=[1, 10]), X, y)
    assert_same_model(model, clone(model).fit(problem.X, problem.y), problem.X)
    assert_close(randnet.dask.predict(model, X).compute(), model.predict(problem.X), 1e-12)


def test_only_a_bounded_sample_reaches_the_client_and_none_goes_back(rng):
    problem = sorted_problem(rng, 3 * capacity(7), "classes")
    X = da.from_array(problem.X, chunks=(5000, -1))
    model = randnet.dask.fit(elm_for("classes", weights="pairs"), X, problem.y)
    assert_same_model(model, clone(model).fit(problem.X, problem.y), problem.X[:100])
    assert len(model._training.learned.sample.index.keys) == capacity(7)
    assert len(pickle.dumps(randnet.dask.predict(model, da.ones((5, 6))))) < 20_000


def test_a_given_layer_and_more_rows_afterwards(rng):
    problem = make_problem(rng, 200, "values")
    layer = RandomLayer(30, random_state=1).fit(problem.X)
    model = ELMRegressor(layer=layer, penalty="ridge")
    randnet.dask.fit(model, da.from_array(problem.X[:150], 40), problem.y[:150])
    model.partial_fit(**problem.rows(slice(150, None))).forget(**problem.rows(slice(30)))
    local = ELMRegressor(layer=layer, penalty="ridge").fit(**problem.rows(slice(30, None)))
    assert_same_model(model, local, problem.X)


def test_precision_follows_the_whole_job(monkeypatch, rng):
    monkeypatch.setattr(THRESHOLDS, "large_job", 1e6)  # more than any one partition
    problem = make_problem(rng, 2000, "value", columns=6)
    X = da.from_array(problem.X, chunks=200)
    model = randnet.dask.fit(elm_for("value", alpha=10), X, problem.y)
    fastest = fastest_precision(core)
    assert model.precision_ == clone(model).fit(problem.X, problem.y).precision_ == fastest
    # So weak a penalty on so smooth a target shows the rounding, and both start again in float64.
    model = elm_for("value", alpha=1e-9, weight_scale=0.01)
    randnet.dask.fit(model, X, problem.X[:, 0] ** 3)
    assert model.precision_ == "float64"


def test_int16(rng):
    problem = make_problem(rng, 2000, "classes", columns=6)
    model = elm_for("classes", alpha=10, precision="int16")
    assert assert_matches_local(model, problem, 700, 1e-4).precision_ == "int16"
    weights = np.repeat([1, 2], 1000)
    randnet.dask.fit(model, da.from_array(problem.X, 1000), problem.y, weights)
    local = clone(model).fit(problem.X, problem.y, weights)
    assert_allclose(model.predict_proba(problem.X), local.predict_proba(problem.X), atol=1e-4)


@pytest.mark.parametrize("X_kind", ["array", "unknown", "frame"])
@pytest.mark.parametrize("y_kind", ["local", "array", "series", "column"])
def test_y_is_matched_by_position_however_it_is_partitioned(X_kind, y_kind, rng):
    table = pd.DataFrame(rng.normal(size=(60, 3)))
    y = table[0].gt(0).map({True: "up", False: "down"}).astype("category")
    frame = dd.from_pandas(table, npartitions=4)
    inputs = {"array": da.from_array(table.to_numpy(), 17), "unknown": frame.values, "frame": frame}
    targets = {
        "local": y.set_axis(y.index[::-1]),
        "array": da.from_array(y.to_numpy(str), ((5, 0, 30, 25),)),
        "series": dd.from_pandas(y, npartitions=3),
        "column": dd.from_pandas(y.astype("string"), npartitions=5),
    }
    model = randnet.dask.fit(ReadoutClassifier(penalty="ridge"), inputs[X_kind], targets[y_kind], 2)
    assert_same_model(model, clone(model).fit(table, y, 2), table)


def test_a_refit_drops_old_feature_names(rng):
    table = pd.DataFrame(rng.normal(size=(30, 2)), columns=["a", "b"])
    model = ReadoutRegressor().fit(table, table.a)
    with pytest.raises(ValueError, match="same order"):
        randnet.dask.predict(model, dd.from_pandas(table[["b", "a"]], npartitions=2))
    randnet.dask.fit(model, da.from_array(table.to_numpy(), 10), table.a)
    assert not hasattr(model, "feature_names_in_")


def test_rows_that_change_between_the_passes_are_refused(rng):
    X = da.from_array(rng.normal(size=(40, 2)), chunks=(10, -1))
    shifting = X.map_blocks(lambda block: block + rng.normal(), meta=X._meta)
    model = ReadoutRegressor()
    with refused(model, "other rows when computed again"):
        randnet.dask.fit(model, shifting, X[:, 0])


def test_refusals():
    X, y = da.arange(40, chunks=20).reshape(20, 2), np.arange(20) % 2
    frame = dd.from_pandas(pd.DataFrame({"a": range(20), "b": "text"}), npartitions=2)
    for model, arguments, message in [
        (RandomLayer(), (X, y), "ELM or readout"),
        (ELMClassifier(), (X.compute(), y), "X must be a Dask array or DataFrame"),
        (ELMClassifier(), (X[:, 0], y), "2 dimensions"),
        (ELMClassifier(), (X, None), "one target for each row"),
        (ELMClassifier(), (X, y[1:]), "X has 20 rows, but y has 19"),
        (ELMClassifier(), (X, y, y[1:]), "sample_weight has 19"),
        (ELMClassifier(), (X, y, 0 * y), "no rows with a non-zero"),
        (ELMClassifier(), (X, 0 * y), "at least two classes"),
        (ELMClassifier(), (frame, y), r"columns of text.*: \['b'\]"),
        (ELMRegressor(), (frame[["a"]], frame.a[frame.a > 0]), "X has 20 rows, but y has 19"),
        (ELMClassifier(cv=KFold()), (X, y), "splitter"),
        (ELMClassifier(class_weight={5: 1}), (X, y), "class_weight names"),
        (ELMClassifier(activation="step"), (X, y), "activation"),
    ]:
        with refused(model, message):
            randnet.dask.fit(model, *arguments)
    with pytest.raises(NotFittedError):
        randnet.dask.predict(ELMClassifier(), X)
    with pytest.raises(AttributeError, match="predict_proba"):
        randnet.dask.predict_proba(ReadoutRegressor().fit(X.compute(), y), X)


def test_a_half_life_and_missing_targets_are_refused(rng):
    X = da.from_array(rng.normal(size=(40, 2)), chunks=(10, -1))
    for model, y, message in (
        (ReadoutRegressor(half_life=9), X, "half_life needs the rows in order"),
        (ReadoutRegressor(), da.where(X > 1, np.nan, X), "NaN"),
    ):
        with refused(model, message):
            randnet.dask.fit(model, X, y)


def test_without_dask_the_error_names_the_extra(monkeypatch):
    monkeypatch.delitem(sys.modules, "randnet.dask")
    monkeypatch.setitem(sys.modules, "dask.array", None)
    with pytest.raises(ImportError, match=r"randnet\[dask\]"):
        importlib.import_module("randnet.dask")
