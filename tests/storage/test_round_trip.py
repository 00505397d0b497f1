import copy
import datetime
import pickle
import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone

from randnet import (
    ELMClassifier,
    ELMRegressor,
    RandomLayer,
    ReadoutClassifier,
    ReadoutRegressor,
    SparseELMClassifier,
    SRCClassifier,
    merge,
    save,
)
from storage.helpers import assert_same, outputs, problem, reloaded, split

MODELS = [
    (RandomLayer(8, direct_link=True, activation="relu"), "value"),
    (RandomLayer(11, weights="hadamard", input_scaling=None), "value"),
    (ELMClassifier(12), "classes"),
    (ELMClassifier(80, weights="pairs"), "binary"),
    (ELMClassifier(12, penalty="ridge", precision="float32"), "labels"),
    (ELMClassifier(12, alpha=1.0, probability=False, precision="int16"), "classes"),
    (ELMClassifier(12, alpha=9.0, probability=False, precision="int8"), "classes"),
    (ELMRegressor(12, weights="hadamard", penalty=None), "value"),
    (ELMRegressor(12, penalty="ridge", alpha="lcurve"), "values"),
    (ELMRegressor(30, penalty="rank", rank=2), "many"),
    (ReadoutClassifier(radius=0.5), "classes"),
    (ReadoutClassifier(alpha=1e6), "binary"),
    (ReadoutRegressor(alpha=[0, 0.1, 1], fit_intercept=False), "values"),
    (SparseELMClassifier(12), "classes"),
    (SparseELMClassifier(12, kernel="linear", precision="float32"), "binary"),
    (SRCClassifier(), "classes"),
]


@pytest.fixture(params=MODELS, ids=lambda pair: f"{type(pair[0]).__name__}-{pair[1]}")
def fitted(request):
    model, kind = request.param
    X, y = problem(kind)
    seed = {"random_state": 0} if "random_state" in model.get_params() else {}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The readout is zero|The L-curve has no corner")
        return clone(model).set_params(**seed).fit(X, y), X


def test_all_state_comes_back(fitted, tmp_path):
    model, X = fitted
    loaded = reloaded(model, tmp_path, resumable=True)
    assert_same(model, loaded)
    assert_same(outputs(model, X), outputs(loaded, X))


def test_a_plain_file_lacks_only_the_moments(fitted, tmp_path):
    model, X = fitted
    loaded = reloaded(model, tmp_path)
    assert_same(outputs(model, X), outputs(loaded, X))
    if hasattr(model, "partial_fit"):
        model._training.learned = None
    assert_same(model, loaded)


def test_saving_again_gives_the_same_bytes(fitted, tmp_path):
    save(reloaded(fitted[0], tmp_path, resumable=True), tmp_path / "again", resumable=True)
    assert (tmp_path / "again").read_bytes() == (tmp_path / "model.randnet").read_bytes()


def test_pickle_joblib_and_deepcopy(fitted, tmp_path):
    model, X = fitted
    joblib.dump(model, tmp_path / "model.joblib")
    for other in (
        pickle.loads(pickle.dumps(model)),
        pickle.loads(pickle.dumps(reloaded(model, tmp_path, resumable=True))),
        copy.deepcopy(model),
        joblib.load(tmp_path / "model.joblib"),
        joblib.load(tmp_path / "model.joblib", mmap_mode="r"),
    ):
        assert_same(model, other)
        assert_same(outputs(model, X), outputs(other, X))


LABELS = [
    np.array([5, 7, 9]),
    np.array([-3, 0, 100], dtype=np.int8),
    np.array([1, 2**53, 2**63], dtype=np.uint64),
    np.array([1.0, 2.0, 4.0], dtype=np.float32),
    np.array([False, True, True]),
    np.array(["", 'a"\\\n', "\N{SNOWMAN}\U0001f600"]),
    np.array(["1", "nan", "nul\0"], dtype=object),
    np.array(["2020-01-01", "2021-06-30", "1969-12-31"], dtype="datetime64[D]"),
    np.array([1, 2, 3], dtype="timedelta64[ns]"),
    pd.Series(["x", "y", "z"], dtype="category"),
    pd.Series(["x", "y", "z"], dtype="string"),
    pd.Series([1, 2, 3], dtype="Int64"),
]


@pytest.mark.parametrize("labels", LABELS, ids=lambda labels: str(labels.dtype))
@pytest.mark.parametrize("estimator", [ReadoutClassifier, SRCClassifier])
def test_labels_keep_their_values_and_type(estimator, labels, tmp_path):
    X, y = problem()
    model = estimator().fit(X, labels.take(y))
    loaded = reloaded(model, tmp_path, resumable=True)
    assert_same(model, loaded)
    assert_same(model.predict(X), loaded.predict(X))


@pytest.mark.parametrize(
    "key",
    [
        7,
        np.int16(7),
        7.0,
        True,
        np.True_,
        "7",
        np.str_("7"),
        2**70,
        None,
        (1, "a"),
        float("inf"),
        np.datetime64("2020-01-01"),
        datetime.date(2020, 1, 1),
        datetime.datetime(2020, 1, 1, 12, 30),
        pd.Timestamp("2020-01-01", tz="UTC"),
        datetime.timedelta(days=3),
    ],
    ids=repr,
)
def test_class_weight_keys(key, tmp_path):
    weights = {0: 1, 1: np.float32(0.1), 2: 3.5, key: 2}
    model = ReadoutClassifier(class_weight=weights).fit(*problem())
    assert reloaded(model, tmp_path).class_weight == weights


def test_column_names_are_kept_and_checked(tmp_path):
    X, y = problem()
    frame = pd.DataFrame(X, columns=["a b", "é", '"', "__metadata__"])
    loaded = reloaded(ELMClassifier(8, random_state=0).fit(frame, y), tmp_path)
    assert loaded.feature_names_in_.tolist() == loaded.layer_.feature_names_in_.tolist()
    assert loaded.feature_names_in_.tolist() == list(frame)
    with pytest.raises(ValueError, match="same order"):
        loaded.predict(frame.iloc[:, ::-1])


def test_set_output_is_kept(tmp_path):
    X = problem()[0]
    layer = RandomLayer(3).set_output(transform="pandas").fit(X)
    pd.testing.assert_frame_equal(reloaded(layer, tmp_path).transform(X), layer.transform(X))


@pytest.mark.parametrize("action", ["partial_fit", "forget", "merge"])
def test_a_plain_file_cannot_be_resumed(action, tmp_path):
    X, y = problem()
    loaded = reloaded(ELMClassifier(8, random_state=0).fit(X, y), tmp_path)
    call = (lambda *_: merge([loaded, loaded])) if action == "merge" else getattr(loaded, action)
    with pytest.raises(ValueError, match="saved without resumable=True"):
        call(X, y)
    with pytest.raises(ValueError, match="needs the model's moments"):
        save(loaded, tmp_path / "other", resumable=True)
    assert loaded.fit(X, y).partial_fit(X, y).score(X, y) > 0.8


@pytest.mark.parametrize("first", [10, 40], ids=["held rows", "gram"])
@pytest.mark.parametrize("kind", ["classes", "labels", "values"])
@pytest.mark.parametrize(
    "form", [np.asarray, np.float16, lambda X: X > 0, sparse.csr_matrix, sparse.csc_array]
)
def test_an_unsolved_stream_carries_on(form, kind, first, tmp_path):
    X, y = problem(kind)
    if kind == "labels" and sparse.issparse(form(X)):
        y = sparse.csr_array(y)
    model = (ELMRegressor if kind == "values" else ELMClassifier)(20, random_state=0)
    model.partial_fit(form(X[:first]), y[:first])
    loaded = reloaded(model, tmp_path, resumable=True)
    assert model._training.solution is None
    assert_same(model, loaded)
    for stream in (model, loaded):
        stream.partial_fit(form(X[first:]), y[first:]).forget(form(X[:5]), y[:5])
    assert_same(outputs(model, form(X)), outputs(loaded, form(X)))


def test_a_plain_file_of_a_stream_is_solved(tmp_path):
    X, y = problem()
    model = ELMClassifier(8, random_state=0).partial_fit(X, y)
    assert_same(outputs(reloaded(model, tmp_path), X), outputs(model, X))


def test_shards_of_one_class_are_saved_and_merged(tmp_path):
    X, y = problem()
    layer = RandomLayer(8, random_state=0).fit(X)
    shards = [ELMClassifier(layer=layer).partial_fit(X[y == k], y[y == k]) for k in range(3)]
    loaded = [reloaded(shard, tmp_path, resumable=True) for shard in shards]
    assert_same(outputs(merge(shards), X), outputs(merge(loaded), X))
    with pytest.raises(ValueError, match="two classes"):
        save(shards[0], tmp_path / "unsolvable")


def test_declared_classes_and_an_emptied_stream(tmp_path):
    X, y = problem()
    model = ReadoutClassifier().partial_fit(X, y, classes=[0, 1, 2, 9]).forget(X, y)
    loaded = reloaded(model, tmp_path, resumable=True)
    assert_same(model, loaded)
    assert loaded.partial_fit(X, y).classes_.tolist() == [0, 1, 2, 9]


def test_a_sample_that_has_overflowed(tmp_path):
    model = ReadoutRegressor().partial_fit(*problem("value", rows=9000))
    assert not model._training.learned.sample.index.is_complete
    assert_same(model, reloaded(model, tmp_path, resumable=True))


def test_the_readout_of_an_elm(tmp_path):
    readout = ELMClassifier(8, random_state=0).fit(*problem()).readout_
    assert_same(readout, reloaded(readout, tmp_path))


def test_only_the_documented_files_hold_training_rows(tmp_path):
    X, y = problem()

    def holds_a_row(model, **options):
        save(model, tmp_path / "model", **options)
        data = (tmp_path / "model").read_bytes()
        return any(row.tobytes() in data for row in X)

    model = ELMClassifier(8, random_state=0).fit(X, y)
    assert not holds_a_row(model)
    assert holds_a_row(model, resumable=True)
    assert X[0].tobytes() in pickle.dumps(model)
    assert X[0].tobytes() not in pickle.dumps(reloaded(model, tmp_path))
    assert not holds_a_row(ELMClassifier(8, alpha=1, probability=False).fit(X, y), resumable=True)
    assert holds_a_row(SparseELMClassifier(8, kernel="linear", random_state=0).fit(X, y))


def test_the_documentation_is_enough_to_predict(tmp_path):
    X, y = problem("values")
    model = ELMRegressor(8, direct_link=True, random_state=0).fit(X, y)
    save(model, tmp_path / "model")
    description, arrays = split((tmp_path / "model").read_bytes())
    units, readout = description["layer"]["units"], description["readout"]
    scaled = (X - arrays[units["offset"]]) * arrays[units["scale"]]
    H = np.hstack([np.tanh(scaled @ arrays[units["weights"]] + arrays[units["bias"]]), scaled])
    predicted = H @ arrays[readout["weights"]] + arrays[readout["intercept"]]
    np.testing.assert_allclose(predicted, model.predict(X), atol=1e-12)
