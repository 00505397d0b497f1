"""Small problems, a comparison of whole objects, and an independent reader and writer of files."""

import hashlib
import json

import numpy as np
from scipy import sparse

from randnet import load, save
from randnet._runtime import core
from randnet._training.solution import Solution
from randnet._training.training import Training
from storage.released_results import outputs as outputs

DTYPES = {"BOOL": "?"} | {
    f"{kind.upper()}{8 * size}": f"<{kind}{size}" for kind in "iuf" for size in (1, 2, 4, 8)
}


def problem(kind="classes", rows=60, columns=4, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns))
    signal = X[:, :3] + 0.3 * random.normal(size=(rows, 3))
    return X, {
        "classes": signal.argmax(axis=1),
        "binary": (signal[:, 0] > 0).astype(int),
        "labels": (signal > 0).astype(np.int8),
        "value": signal[:, 0],
        "values": signal,
        "many": signal[:, :2] @ random.normal(size=(2, 24)),
    }[kind]


def reloaded(model, folder, **options):
    save(model, folder / "model.randnet", **options)
    return load(folder / "model.randnet")


def _contents(value):
    if isinstance(value, core.Composite):
        return value.members
    if isinstance(value, core.FeatureMap):
        return value.parts
    if isinstance(value, core.SampleIndex):
        return value.__reduce__()[1]
    if isinstance(value, core.Features):
        return {"map": value.map, "precision": value.precision, "steps": value.steps}
    if isinstance(value, core.Moments):
        return value.to_arrays()
    if isinstance(value, Training):
        return {key: part for key, part in vars(value).items() if key not in ("_lock", "start")}
    if isinstance(value, Solution):  # its head is a cache, made from two of its fields
        return {key: part for key, part in vars(value).items() if key != "head"}
    if isinstance(value, np.random.RandomState):
        return value.get_state(legacy=False)
    if isinstance(value, np.random.Generator):
        return value.bit_generator.state
    return vars(value) if hasattr(value, "__dict__") and not callable(value) else None


def assert_same(a, b, place="model"):
    """Looks at every attribute, so that state which the format does not know of fails a test."""
    if sparse.issparse(a):
        assert sparse.issparse(b), place
        assert_same(a.toarray(), b.toarray(), place)
    elif isinstance(a, np.ndarray):
        assert (a.dtype, a.shape) == (b.dtype, b.shape), place
        np.testing.assert_array_equal(a, b, err_msg=place)
    elif isinstance(a, dict):
        assert a.keys() == b.keys(), place
        for key in a:
            assert_same(a[key], b[key], f"{place}.{key}")
    elif isinstance(a, list | tuple):
        assert type(a) is type(b), place
        assert_same(dict(enumerate(a)), dict(enumerate(b)), place)
    elif _contents(a) is not None:
        assert type(a) is type(b), place
        assert_same(_contents(a), _contents(b), place)
    else:
        assert a == b, place


def split(data):
    """The description and the arrays of a file, by the documentation alone."""
    start = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:start])
    description = json.loads(header.pop("__metadata__")["model"])
    arrays = {}
    for name, entry in header.items():
        first, last = entry["data_offsets"]
        flat = np.frombuffer(data[start + first : start + last], DTYPES[entry["dtype"]])
        arrays[name] = flat.reshape(entry["shape"]).copy()
    assert arrays.pop("sha256").tobytes() == hashlib.sha256(data[:-32]).digest()
    return description, arrays


def join(description, arrays, edit_header=lambda header: None):
    """A file with a correct checksum, whatever is wrong with its contents."""
    names = {np.dtype(code): name for name, code in DTYPES.items() if name != "F8"}
    header = {"__metadata__": {"randnet_format": "2", "model": json.dumps(description)}}
    body = b""
    for name, array in {**arrays, "sha256": np.zeros(32, np.uint8)}.items():
        offsets = [len(body), len(body) + array.nbytes]
        header[name] = {"dtype": names[array.dtype], "shape": array.shape, "data_offsets": offsets}
        body += array.tobytes()
    edit_header(header)
    text = json.dumps(header).encode()
    return with_checksum(len(text).to_bytes(8, "little") + text + body)


def with_checksum(data):
    return data[:-32] + hashlib.sha256(data[:-32]).digest()


def set_at(description, place, value):
    *parents, last = place
    for key in parents:
        description = description[key]
    description[last] = value


def places(node, place=()):
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in keys:
        yield (*place, key)
        yield from places(node[key], (*place, key))
