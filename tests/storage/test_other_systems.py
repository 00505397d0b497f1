"""Under `make platforms`, each system reads what all wrote. Otherwise this one reads its own."""

import os
import pickle
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from randnet import load
from storage import exchange
from storage.helpers import outputs
from storage.test_old_files import SOLVED_AGAIN, TOLERANCES, assert_results

begun = cache(exchange.begun)
EXCHANGE = os.environ.get("RANDNET_EXCHANGE")
OPENERS = {".randnet": load, ".pickle": lambda path: pickle.loads(path.read_bytes())}


@pytest.fixture(scope="module", params=sorted(os.listdir(EXCHANGE)) if EXCHANGE else ["own"])
def folder(request, tmp_path_factory):
    if EXCHANGE:
        return Path(EXCHANGE, request.param)
    exchange.write(own := tmp_path_factory.mktemp("own"))
    return own


def arrays_in(path):
    with np.load(path) as arrays:
        return dict(arrays)


@pytest.mark.parametrize("name", exchange.CASES)
def test_the_same_rows_and_seed_give_the_same_hashes_and_model(folder, name):
    """A table's hashes take in every bit of its cells."""
    theirs, ours = load(folder / f"{name}.randnet"), begun(name)
    if name in ("automatic", "table"):  # the others choose nothing, and so keep no sample
        assert_array_equal(*(fit._training.learned.sample.index.keys for fit in (theirs, ours)))
    X = exchange.CASES[name][1]
    assert_results(
        outputs(ours, X), outputs(theirs, X), max(TOLERANCES[ours.precision_], SOLVED_AGAIN)
    )


@pytest.mark.parametrize("suffix", OPENERS)
@pytest.mark.parametrize("name", exchange.CASES)
def test_a_model_predicts_and_resumes_as_it_did_there(folder, name, suffix):
    model = OPENERS[suffix](folder / f"{name}{suffix}")
    saved = TOLERANCES[model.precision_]
    found, expected = exchange.results(name, model), arrays_in(folder / f"{name}.npz")
    assert found.keys() == expected.keys()
    for key in found:
        tolerance = saved if key.startswith("saved") else max(saved, SOLVED_AGAIN)
        assert_results({key: found[key]}, {key: expected[key]}, tolerance)
