"""Any split, order, merge and removal of rows gives the model of one fit on the rows left."""

import pickle
import zlib

import numpy as np
import pytest
from sklearn.base import clone

from randnet import merge
from streams.problems import (
    TARGETS,
    WIDTH,
    assert_close,
    assert_same_model,
    assert_same_moments,
    make_model,
    make_problem,
    random_chunks,
    random_layout,
)

# The weights of a nuclear fit are only as close as the root of its gap.
PENALTIES = {
    "ridge": ({"penalty": "ridge", "alpha": 0.7}, 1e-8),
    "rank": ({"penalty": "rank", "alpha": 0.7, "rank": 2}, 1e-8),
    "none": ({"penalty": None}, 1e-8),
    "nuclear": ({"alpha": 1.5, "tol": 1e-12}, 1e-6),
    "admm": ({"alpha": 1.5, "solver": "admm", "tol": 1e-12, "max_iter": 5000}, 1e-5),
    "radius": ({"radius": 0.5, "tol": 1e-12}, 1e-6),
    "ridge-list": ({"penalty": "ridge", "alpha": [0.01, 0.1, 1, 10]}, 1e-8),
    "rank-list": ({"penalty": "rank", "alpha": [0.01, 0.1, 1, 10]}, 1e-8),
    "nuclear-list": ({"alpha": [0.3, 3], "tol": 1e-12}, 1e-6),
}
# Rows that stay, and rows that come and go.
SIZES = {"below": (WIDTH - 10, 6), "across": (WIDTH - 8, 30), "above": (4 * WIDTH, 40)}


def random_history(rng, model, problem, kept, extra):
    """Shards learn random chunks and are merged, and the extra rows leave in other chunks."""
    shards = [clone(model) for _ in range(rng.integers(1, 4))]
    for rows in random_chunks(rng, np.append(kept, extra), most=8):
        shard = shards[rng.integers(len(shards))]
        shard.partial_fit(**problem.rows(rows, random_layout(rng)))
    used = [shard for shard in shards if hasattr(shard, "n_features_in_")]
    result = merge(pickle.loads(pickle.dumps(shard)) for shard in used)
    for rows in random_chunks(rng, extra, most=4):
        result.forget(**problem.rows(rows, random_layout(rng)))
    return result


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("hidden", [False, True], ids=["readout", "elm"])
def test_any_history_matches_the_batch_fit(hidden, target, penalty, size):
    rng = np.random.default_rng(zlib.crc32(f"{hidden}{target}{penalty}{size}".encode()))
    settings, tolerance = PENALTIES[penalty]
    staying, leaving = SIZES[size]
    weighted, duplicates, fit_intercept = (rng.random(3) < 0.6).tolist()
    problem = make_problem(rng, staying + leaving, target, weighted=weighted, duplicates=duplicates)
    model = make_model(problem, target, hidden, fit_intercept=fit_intercept, **settings)
    kept, extra = np.split(np.arange(staying + leaving), [staying])

    result = random_history(rng, model, problem, kept, extra)

    batch = clone(model).fit(**problem.rows(kept))
    assert_same_moments(result, batch)
    assert_same_model(result, batch, problem.X, tolerance)


@pytest.mark.parametrize("rows", [WIDTH - 6, 5 * WIDTH])
def test_a_stream_solves_the_normal_equations(rows):
    rng = np.random.default_rng(rows)
    problem = make_problem(rng, rows + 20, "values", weighted=True, duplicates=True)
    model = make_model(problem, "values", True, penalty="ridge", alpha=0.3)
    model = random_history(rng, model, problem, np.arange(rows), rows + np.arange(20))

    H = np.column_stack([model.layer_.transform(problem.X[:rows]), np.ones(rows)])
    weighted = H.T * problem.weights[:rows]
    exact = np.linalg.solve(
        weighted @ H + np.diag([0.3] * WIDTH + [0]), weighted @ problem.y[:rows]
    )
    assert_close(model.readout_.coef_, exact[:-1].T, 1e-8)
    assert_close(model.readout_.intercept_, exact[-1], 1e-8)


@pytest.mark.parametrize("penalty", ["ridge", "rank", "nuclear", "admm", "radius"])
def test_solving_between_calls_changes_nothing(penalty):
    """Each solve starts from the last, while classes arrive and vanish."""
    settings, tolerance = PENALTIES[penalty]
    problem = make_problem(np.random.default_rng(1), 160, "classes")
    model = make_model(problem, "classes", True, **settings)
    members = {name: np.flatnonzero(problem.y == name) for name in np.unique(problem.y)}
    present = {"pear"}
    model.partial_fit(**problem.rows(members["pear"]))
    for name in ("apple", "fig", "pear", "quince", "apple", "pear"):
        (model.forget if name in present else model.partial_fit)(**problem.rows(members[name]))
        present ^= {name}
        batch = clone(model).fit(**problem.rows(np.isin(problem.y, list(present))))
        assert_same_model(model, batch, problem.X, tolerance)


@pytest.mark.parametrize("window", [WIDTH // 2, 3 * WIDTH])
@pytest.mark.parametrize("target", ["classes", "value"])
def test_a_sliding_window_does_not_drift(target, window):
    problem = make_problem(np.random.default_rng(2), 240 + window, target, weighted=True)
    model = make_model(problem, target, True, penalty="ridge")
    model.fit(**problem.rows(slice(window)))
    for first in range(0, 240, 6):
        model.partial_fit(**problem.rows(slice(window + first, window + first + 6)))
        model.forget(**problem.rows(slice(first, first + 6)))
    assert_same_model(model, clone(model).fit(**problem.rows(slice(240, None))), problem.X)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("penalty", ["ridge", "rank"])
def test_an_open_search_on_few_rows_with_copies_is_certified(penalty, seed):
    """The path may be flat down to rounding, so two histories need not choose the same alpha."""
    rng = np.random.default_rng(seed)
    problem = make_problem(rng, WIDTH + 22, "value", weighted=True, duplicates=True)
    model = make_model(problem, "value", True, penalty=penalty, fit_intercept=False)
    kept, extra = np.split(np.arange(WIDTH + 22), [WIDTH - 8])
    result = random_history(rng, model, problem, kept, extra)
    model.fit(**problem.rows(kept))
    assert max(result.dual_gap_, model.dual_gap_) <= model.tol
    assert_close(result.predict(problem.X), model.predict(problem.X), 1e-3)
