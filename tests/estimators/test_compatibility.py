"""Every pair in the table of conflicts is refused through the public API, and is in the manual."""

import ast
import re
import runpy
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from sklearn.model_selection import KFold

import randnet
from randnet import ELMClassifier, ELMRegressor, merge, study
from randnet._runtime import compatibility as table

ROOT = Path(__file__).parents[2]
X = np.random.default_rng(0).normal(size=(60, 3))
Y = np.tanh(X[:, :2]) + 0.1 * X[:, 2:]
PAIRS = [pair for groups in table.CONFLICTS for pair in product(*groups)]

# How to bring about each condition that is not itself a keyword argument.
SETTINGS = {
    "alpha": {"alpha": 2},
    "alpha_per_target": {"alpha_per_target": True},
    "half_life": {"half_life": 30},
    "mu": {"mu": 1.0},
    "quantile": {"quantile": 0.3},
    "radius": {"radius": 1},
    "rank": {"rank": 1},
    "scoring": {"scoring": "r2"},
    table.DRAWS: {"n_estimators": 2},
    table.GIVEN_LAYER: {"weights": np.ones((3, 8))},
    table.NOT_QUANTILE: {},
    table.OTHER_LOSS: {"loss": "huber"},
    table.NONZERO_ALPHA: {"alpha": 2},
    table.QUANTILES: {"loss": "quantile", "quantile": [0.2, 0.8]},
    table.SPLITTER: {"cv": KFold(3)},
    table.SUPERVISED_LAYER: {"weights": "pairs"},
}
ARGUMENTS = {
    "groups": {"groups": np.arange(60) // 4},
    table.MISSING_TARGETS: {"y": np.where(Y > 0.8, np.nan, Y)},
}
# These would conflict with the default penalty first.
NEED_RIDGE = {"alpha_per_target", "solver='cholesky'", "solver='svd'"}


def on_device(model, X, **arguments):
    pytest.importorskip("numpy", minversion="2.1")  # as the device extra does
    xp = pytest.importorskip("array_api_strict")
    model.fit(xp.asarray(X, device=xp.Device("device1")), **arguments)


def on_dask(model, X, y):
    randnet.dask.fit(model, pytest.importorskip("dask.array").from_array(X), y)


CALLS = {
    "fit": lambda model, **rows: model.fit(**rows),
    "partial_fit": lambda model, **rows: model.partial_fit(**rows),
    "forget": lambda model, **rows: model.fit(**rows).forget(**rows),
    "merge": lambda model, **rows: merge([model.fit(**rows), model]),
    "randnet.dask.fit": on_dask,
    "study.calibrate": study.calibrate,
    "study.leave_one_out": study.leave_one_out,
    "study.local_search": study.local_search,
    table.DEVICE: on_device,
}


def bring_about(*conditions):
    call, arguments = CALLS["fit"], {"X": X, "y": Y}
    settings = {"penalty": "ridge"} if NEED_RIDGE & {*conditions} else {}
    for condition in conditions:
        if condition in CALLS:
            call = CALLS[condition]
        elif condition in ARGUMENTS:
            arguments |= ARGUMENTS[condition]
        elif condition in SETTINGS:
            settings |= SETTINGS[condition]
        else:
            name, value = condition.split("=")
            settings[name] = ast.literal_eval(value)
    if table.QUANTILES in conditions:
        arguments["y"] = Y[:, 0]
    if "class_weight" in settings:
        call(ELMClassifier(8, **settings), X=X, y=Y[:, 0] > 0)
    else:
        call(ELMRegressor(8, **settings), **arguments)


@pytest.mark.parametrize(("first", "second"), PAIRS)
def test_a_pair_is_refused_by_name(first, second):
    with pytest.raises(ValueError, match=re.escape(f"{first} cannot go with {second}. ")):
        bring_about(first, second)


@pytest.mark.parametrize("condition", sorted({name for pair in PAIRS for name in pair}))
def test_only_a_conflict_with_a_default_refuses_a_condition_alone(condition):
    if condition in ("mu", "quantile", "rank"):
        with pytest.raises(ValueError, match=f"{condition} cannot go with"):
            bring_about(condition)
    else:
        bring_about(condition)


def test_strings_from_an_array_count_too():
    with pytest.raises(ValueError, match="solver='svd' cannot go with penalty='nuclear'"):
        ELMRegressor(solver=np.array(["svd"])[0]).fit(X, Y)


def test_the_page_is_current():
    page = runpy.run_path(str(ROOT / "tools/compatibility_page.py"))["page"]()
    assert (ROOT / "docs/compatibility.md").read_text("utf-8") == page
