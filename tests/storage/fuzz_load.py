"""Fuzzes `randnet.load`. From the repository's root, with atheris installed:

    PYTHONPATH=tests python -m storage.fuzz_load -max_total_time=120

An input picks a released file and the damage to do to it. The checksum is then made right, or
nothing would get past it. A file must be refused with a ValueError, or load as a model that gives
finite results or a ValueError.
"""

import contextlib
import sys
import tempfile
import warnings
from pathlib import Path

import atheris
import numpy as np
import sklearn.model_selection  # noqa: F401 (imported first, so that it is not instrumented)

with atheris.instrument_imports(include=["randnet"]):
    from randnet import load

from storage.helpers import join, outputs, places, problem, set_at, split, with_checksum

SEEDS = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("format*/*.randnet"))]
ODD_VALUES = [None, True, -1, 0, 1, 2**31, 2**64, 10**400, 1e308, "nan", "", [], [[1], 2], {}]
ODD_NUMBERS = [0, -1, 1e-300, 1e9, 1e300, np.inf, np.nan]


def value_at(description, place):
    for key in place:
        description = description[key]
    return description


def damaged_contents(source, seed):
    description, arrays = split(seed)
    for _ in range(source.ConsumeIntInRange(1, 3)):
        place = source.PickValueInList(list(places(description)))
        name = source.PickValueInList(list(arrays))
        array = arrays[name]
        match source.ConsumeIntInRange(0, 5):
            case 0:
                set_at(description, place, source.PickValueInList(ODD_VALUES))
            case 1:
                set_at(description, place, source.ConsumeUnicode(12))
            case 2:  # a sound part of another file, in the wrong place
                donor = split(source.PickValueInList(SEEDS))[0]
                part = value_at(donor, source.PickValueInList(list(places(donor))))
                set_at(description, place, part)
            case 3:
                arrays[name] = array[: source.ConsumeIntInRange(0, len(array))].T
            case 4:
                arrays[name] = array.astype(source.PickValueInList(list("?bBiqQefd")))
            case 5 if array.size:
                number = np.array(source.PickValueInList(ODD_NUMBERS)).astype(array.dtype)
                array.flat[source.ConsumeIntInRange(0, array.size - 1)] = number
        description, arrays = split(join(description, arrays))  # shares nothing with ODD_VALUES
    return join(description, arrays)


def damaged_file(source):
    seed = source.PickValueInList(SEEDS)
    if source.ConsumeBool():
        return damaged_contents(source, seed)
    start, removed = source.ConsumeIntInRange(0, len(seed)), source.ConsumeIntInRange(0, 8)
    inserted = source.ConsumeBytes(removed if source.ConsumeBool() else 64)
    return with_checksum(seed[:start] + inserted + seed[start + removed :])


def use(model):
    X = np.resize(problem(rows=3)[0], (3, model.n_features_in_))
    with contextlib.suppress(ValueError):
        for values in outputs(model, X).values():
            assert values.dtype.kind != "f" or np.isfinite(values).all()
        if hasattr(model, "partial_fit"):
            model.partial_fit(X, model.predict(X)).predict(X)


def main():
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "fuzzed.randnet")

        def run(data):
            path.unlink(missing_ok=True)
            path.write_bytes(damaged_file(atheris.FuzzedDataProvider(data)))
            try:
                model = load(path)
            except ValueError as error:
                message = str(error)
            else:
                return use(model)
            assert message.startswith("Cannot load"), message

        atheris.Setup([*sys.argv, "-timeout=10", "-len_control=0", "-max_len=128"], run)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
