"""Streams and clusters that could pair the wrong things."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import randnet.dask
from cases.problems import regressor, smooth
from randnet import ELMClassifier, ReadoutRegressor, merge
from randnet._runtime import memory
from storage.helpers import reloaded
from streams.problems import refused

X, Y = smooth()
NAMES = list("abcd")
FRAME = pd.DataFrame(X, columns=NAMES).assign(y=Y, key=np.arange(1200) % 7)
KEYS = dd.from_pandas(pd.DataFrame({"key": range(7), "z": 1.0}), npartitions=2)
REORDERED = {
    "shuffled": lambda frame: frame.shuffle("key"),
    "sorted": lambda frame: frame.sort_values("key"),
    "indexed": lambda frame: frame.set_index("key"),
    "merged": lambda frame: frame.merge(KEYS, on="key", broadcast=False),
}


@pytest.mark.parametrize("classifies", [False, True])
def test_target_columns_in_another_order(classifies, tmp_path):
    T = pd.DataFrame({"load": Y, "price": X[:, 3]})
    model, T = (ELMClassifier(9), T > 0) if classifies else (regressor(9), T)
    model = reloaded(model.partial_fit(X, T.to_numpy()).partial_fit(X, T), tmp_path, resumable=True)
    swapped = type(model)(layer=model.layer_).partial_fit(X, T[["price", "load"]])
    for call in (model.partial_fit, model.forget, lambda *_: merge([model, swapped])):
        with refused(model, r"columns \['price', 'load'\], but the model has \['load', 'price'\]"):
            call(X, T[["price", "load"]])


def test_durations_in_another_unit():
    waits = (3600 * Y).astype("m8[s]")
    model = regressor(9).partial_fit(X, waits)
    with refused(model, r"timedelta64\[ms\], but the model has timedelta64\[s\]"):
        model.partial_fit(X, waits.astype("m8[ms]"))


@pytest.mark.parametrize(
    ("keys", "classes"), [(("0", "1"), None), (("0", "1"), [0, 1]), ((1, 2), [0, 1])]
)
def test_class_weights_that_can_never_match(keys, classes):
    model = ELMClassifier(9, class_weight=dict.fromkeys(keys, 9))
    with refused(model, "class_weight names"):
        model.partial_fit(X, (Y > 0).astype(int), classes=classes)


@pytest.mark.parametrize("reorder", REORDERED.values(), ids=REORDERED)
def test_a_reordered_dask_frame(reorder):
    frame = reorder(dd.from_pandas(FRAME, npartitions=4))
    with pytest.raises(ValueError, match="X and y are shuffled apart"):
        randnet.dask.fit(regressor(50), frame[NAMES].values, frame["y"].values)
    expected = regressor(50).fit(X, Y).predict(X)
    kept = frame.persist()
    for arguments in [(frame[NAMES], frame["y"]), (kept[NAMES].values, kept["y"].values)]:
        model = randnet.dask.fit(regressor(50), *arguments)
        rows = FRAME[NAMES] if hasattr(model, "feature_names_in_") else X
        assert_allclose(model.predict(rows), expected, atol=1e-6)


def test_a_series_that_is_cut_differently():
    frame = dd.from_pandas(FRAME, npartitions=3)
    y = frame["y"].repartition(divisions=[0, 100, 900, 1199])
    model = randnet.dask.fit(
        regressor(50), frame[NAMES], y, frame["key"].repartition(divisions=[0, 5, 6, 1199])
    )
    expected = regressor(50).fit(X, Y, FRAME["key"]).predict(X)
    assert_allclose(model.predict(FRAME[NAMES]), expected, atol=1e-6)


def test_a_batch_without_weight_changes_nothing():
    model = regressor(9)
    assert vars(model.partial_fit(X, Y, np.zeros(1200))) == vars(regressor(9))
    before = model.partial_fit(X[:400], Y[:400]).predict(X)
    assert_array_equal(model.partial_fit(X, Y, np.zeros(1200)).forget(X, Y, 0).predict(X), before)


def test_a_stream_whose_folds_will_not_fit_is_refused(monkeypatch, rng):
    H, y = rng.normal(size=(3000, 1500)), rng.normal(size=3000)
    monkeypatch.setattr(memory, "available_memory", lambda: 10**8)
    ReadoutRegressor().partial_fit(H, y)
    model = ReadoutRegressor(cv=10).partial_fit(H[:30], y[:30])
    for stream in (model, ReadoutRegressor(cv=10)):
        with refused(stream, r"needs about 0\.3 GB"):
            stream.partial_fit(H, y)


def test_set_params_reaches_a_streams_next_prediction(tmp_path):
    model = regressor(30, alpha=0.1).partial_fit(X, Y)
    model.predict(X)
    for stream in (reloaded(model, tmp_path, resumable=True), model):
        assert stream.set_params(alpha=50).alpha_ == 50
        assert_allclose(stream.predict(X), regressor(30, alpha=50).fit(X, Y).predict(X), atol=1e-6)
    assert model.fit(X, Y).set_params(alpha=1).alpha_ == 50
