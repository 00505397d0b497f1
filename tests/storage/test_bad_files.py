import copy
import os
import pickle
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

from randnet import ELMClassifier, RandomLayer, ReadoutRegressor, SRCClassifier, load, save
from randnet._runtime import memory
from storage.helpers import assert_same, join, places, problem, set_at, split
from storage.test_old_files import FILES

X, y = problem()


@pytest.fixture(scope="module")
def model():
    random = np.random.RandomState(0)
    return ELMClassifier(5, random_state=random).fit(sparse.csr_array(X), y)


@pytest.fixture
def data(model, tmp_path):
    save(model, tmp_path / "good", resumable=True)
    return (tmp_path / "good").read_bytes()


@pytest.fixture
def load_bytes(tmp_path):
    def call(data):
        (tmp_path / "bad").unlink(missing_ok=True)  # truncating makes some file systems flush
        (tmp_path / "bad").write_bytes(data)
        return load(tmp_path / "bad")

    return call


def test_every_truncation_and_every_altered_byte_is_refused(load_bytes, tmp_path):
    save(RandomLayer(2, random_state=0).fit(X), tmp_path / "good")
    data = (tmp_path / "good").read_bytes()
    for position in range(len(data)):
        with pytest.raises(ValueError, match=r"Cannot load .*bad.*truncated"):
            load_bytes(data[:position])
        altered = bytearray(data)
        altered[position] ^= 1 << position % 8
        with pytest.raises(ValueError, match="Cannot load"):
            load_bytes(altered)


def test_the_cause_is_named(data, load_bytes, model):
    for bad, cause in [
        (data + b"\n", "1 bytes too many"),
        (data[:-100] + bytes([data[-100] ^ 1]) + data[-99:], "checksum is wrong"),
        (data.replace(b'format":"4"', b'format":"5"'), "format 5.*Upgrade randnet"),
        (pickle.dumps(model), "may be a pickle"),
        (b"a,b\n1,2\n3,4\n", "not written by randnet.save"),
        (join({}, {}, lambda header: header.pop("__metadata__")), "not written by randnet.save"),
        (join([], {}), "expected a JSON object"),
        ((60_005).to_bytes(8, "little") + b'{"a":' + b"[" * 60_000, "header is damaged"),
    ]:
        with pytest.raises(ValueError, match=cause):
            load_bytes(bad)


def test_the_test_writer_makes_sound_files(data, load_bytes, model):
    assert_same(model, load_bytes(join(*split(data))))


@pytest.mark.parametrize("shape", [[10**9], [10**5, 10**5], [0, 10**30], [-1], [1.0], [1] * 70])
def test_claimed_sizes_are_checked_before_allocating(shape, load_bytes):
    def claim(header):
        size = 8 * int(np.prod(shape, dtype=object))
        header["big"].update(shape=shape, data_offsets=[0, size])
        header["sha256"].update(data_offsets=[size, size + 32])

    data = join({}, {"big": np.zeros(1)}, claim)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=r"truncated|shape of the array"):
            load_bytes(data)
        assert tracemalloc.get_traced_memory()[1] < 1e6
    finally:
        tracemalloc.stop()


def test_a_file_too_large_for_memory(load_bytes, monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 10**6)
    with pytest.raises(MemoryError, match="Loading this model needs"):
        load_bytes(join({}, {"big": np.zeros(2_000_000)}))


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        ("estimator", "os.system", "'estimator' is 'os.system', not one of"),
        ("estimator", "ELMRegressor", "is not a parameter"),
        ("inputs/count", 5, "takes another number of columns"),
        ("inputs/names", ["a"], "do not match the number of columns"),
        ("layer/units/activation", "swish", "not one of"),
        ("layer/units/direct_link", True, r"has shape \(5, 3\), not \(9, 3\)"),
        ("layer/units/map", "identity", "not one of"),
        ("layer/units/scale", "layer/units/bias", "'scale' has a shape that does not match"),
        ("layer/units/weights", "training/sample/keys", "should be a float64 matrix"),
        ("layer/units/row_length", 0, "row_length' should be positive"),
        ("layer/units/row_length", -1, "row_length' should be finite and not negative"),
        ("layer/units/bias", "absent", "names an array that is missing"),
        ("targets", {"kind": "labels", "count": 10**12, "dtype": "int8"}, "'targets/count'"),
        ("targets/classes", {"type": "strings", "values": ["b", "a", "c"]}, "sorted"),
        ("readout/calibration/bend", -1, "out of range"),
        ("parameters/penalty", "lasso", "penalty must be"),
        ("parameters/cv", {"type": "splitter", "name": "GridSearchCV", "value": {}}, "not one of"),
        ("parameters/cv", {"type": "pickle", "value": ""}, "no type 'pickle'"),
    ],
)
def test_an_inconsistent_description(place, value, cause, data, load_bytes):
    description, arrays = split(data)
    set_at(description, place.split("/"), value)
    with pytest.raises(ValueError, match=f"inconsistent.*{cause}"):
        load_bytes(join(description, arrays))


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("readout/weights", lambda a: a[:-1], "has shape"),
        ("readout/weights", lambda a: a * np.nan, "holds NaN"),
        ("readout/intercept", np.float32, "holds float32, not float64"),
        ("readout/calibration/slopes", np.negative, "negative"),
        ("training/moments/gram", lambda a: a[1:], "has shape"),
        ("training/sample/own_limits", lambda a: a[1:], "has shape"),
        ("training/sample/keys", lambda a: a[::-1], "should ascend"),
        ("training/sample/y", lambda a: a + 1, "unknown class"),
        ("training/sample/X/indices", lambda a: a + 1, "not a CSR matrix"),
        ("training/sample/X/indptr", lambda a: a[::-1], "not a CSR matrix"),
    ],
)
def test_an_inconsistent_array(name, change, cause, data, load_bytes):
    description, arrays = split(data)
    with pytest.raises(ValueError, match=f"inconsistent.*{cause}"):
        load_bytes(join(description, arrays | {name: change(arrays[name])}))


def test_fields_from_a_later_release_are_ignored(data, load_bytes):
    description, arrays = split(data)
    expected = load_bytes(data)
    for section in (description, description["layer"]["units"], description["readout"]):
        section |= {"note": "new", "sizes": [1, 2], "counts": "training/sample/keys"}
    assert_same(load_bytes(join(description, arrays)), expected)


def test_sampled_rows_must_be_within_the_limits(data, load_bytes):
    description, arrays = split(data)
    set_at(description, ["training", "sample", "limit"], 0)
    arrays["training/sample/own_limits"][0] = 0
    with pytest.raises(ValueError, match=r"inconsistent.*up to the limit"):
        load_bytes(join(description, arrays))


def test_a_generator_cannot_point_outside_its_state(data, load_bytes):
    description, arrays = split(data)
    state = dict(description["parameters"]["random_state"]["value"]["value"])["state"]
    next(pair for pair in state["value"] if pair[0] == "pos")[1] = 10**8
    with pytest.raises(ValueError, match="position is outside its state"):
        load_bytes(join(description, arrays))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_wrong_value_anywhere_loads_or_is_a_value_error(path, load_bytes):
    description, arrays = split(path.read_bytes())
    assert load_bytes(join(description, arrays)).n_features_in_ == description["inputs"]["count"]
    wrong = [None, True, -1, 10**400, 0.5, "x", [], [[1], 2], {}, {"type": "dict"}, *arrays][:14]
    random, refusals = np.random.default_rng(0), []
    for place in places(description):
        for choice in random.choice(len(wrong), 2, replace=False):
            changed = copy.deepcopy(description)
            set_at(changed, place, wrong[choice])
            try:
                load_bytes(join(changed, arrays))
            except ValueError as error:
                refusals.append(str(error))
    assert refusals
    assert all(message.startswith("Cannot load") for message in refusals)


@pytest.mark.parametrize("failure", [OSError("disk full"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_old_file(failure, model, data, tmp_path, monkeypatch):
    def fail(descriptor):
        raise failure

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(failure)):
        save(model, tmp_path / "good")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [data]


def test_save_never_writes_what_load_would_refuse(data, tmp_path):
    edited = SRCClassifier().fit(X, y)
    edited.classes_ = np.array(["one", "two"])
    with pytest.raises(ValueError, match=r"Cannot save.*unknown class"):
        save(edited, tmp_path / "good")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [data]


@pytest.mark.skipif(os.name != "posix", reason="POSIX permissions and links")
def test_replacing_keeps_permissions_and_links(model, tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch()
    save(model, tmp_path / "new")
    assert (tmp_path / "new").stat().st_mode == target.stat().st_mode
    target.chmod(0o640)
    link.symlink_to(target)
    save(model, str(link))
    assert link.is_symlink()
    assert target.stat().st_mode & 0o777 == 0o640
    assert_same(load(target).predict(X), model.predict(X))


def test_bad_arguments(model, tmp_path):
    class Own(ReadoutRegressor):
        pass

    path = tmp_path / "model"
    for call, error, cause in [
        (lambda: save(ELMClassifier(), path), NotFittedError, "not fitted"),
        (lambda: save(make_pipeline(model), path), TypeError, "got a Pipeline.*joblib"),
        (lambda: save(Own().fit(X, y), path), TypeError, "subclass"),
        (lambda: save(model, None), TypeError, "path must be"),
        (lambda: save(model, path, resumable="no"), ValueError, "resumable must be"),
        (lambda: save(model, tmp_path), IsADirectoryError, "is a folder"),
        (lambda: save(model, path / "deeper"), FileNotFoundError, "does not exist"),
        (lambda: load(path), FileNotFoundError, "model"),
    ]:
        with pytest.raises(error, match=cause):
            call()
    assert list(tmp_path.iterdir()) == []
