"""The files in format1/ to format4/ were written by randnet 0.1.0 to 0.4.0 in turn, most
of them by make_pickles.py. Never write them again: every release must open them, and give the
results in the JSON beside each. NAME.plain.randnet is the model of NAME.randnet, but not resumable.
"""

import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import Pipeline

import randnet
from randnet import _runtime, load
from storage.released_results import details, outputs

FILES = sorted(Path(__file__).parent.glob("format*/*.randnet"))
PICKLES = sorted(Path(__file__).parent.glob("format*/pickles/*.pickle"))
OPENERS = {".pickle": lambda path: pickle.loads(path.read_bytes()), ".joblib": joblib.load}
TOLERANCES = {"float64": 1e-10, "float32": 1e-4, "int16": 1e-3, "int8": 1e-3}
# A new solve may stop elsewhere within the solver's tolerance.
SOLVED_AGAIN = 1e-4


def table(model, rows):
    names = getattr(model, "feature_names_in_", None)
    if names is None:
        return np.array(rows)
    frame = pd.DataFrame(rows, columns=names)
    return frame.astype({"day": "datetime64[us]"}) if "day" in frame else frame


def assert_results(found, expected, tolerance):
    assert found.keys() == expected.keys()
    for method, values in found.items():
        if values.dtype.kind == "f":
            np.testing.assert_allclose(values, expected[method], rtol=0, atol=tolerance)
        else:
            assert values.tolist() == np.asarray(expected[method]).tolist()


def expectations(path):
    expected = json.loads(path.with_name(path.name.split(".")[0] + ".json").read_text())
    if ".plain" in path.suffixes:
        del expected["resumed"]
    return expected


def steps_of(model):
    return list(model) if isinstance(model, Pipeline) else [model]


def tolerance_of(model, expected):
    precision = getattr(steps_of(model)[-1], "precision_", "float64")
    return SOLVED_AGAIN if expected.get("unsolved") else TOLERANCES[precision]


def assert_predicts_and_resumes(model, expected):
    X = table(model, expected["X"])
    tolerance, last = tolerance_of(model, expected), steps_of(model)[-1]
    state = getattr(last, "_training", None)
    is_unsolved = state and not (state.solution or state.recent)
    assert_results(outputs(model, X), expected["results"], tolerance)
    if "details" in expected:
        found = {name: np.asarray(value) for name, value in details(model, X).items()}
        if is_unsolved and "interval" in found:  # 0.3 solved without widening them for few rows
            middle, rows = found["interval"].mean(axis=0), last._solution.residual_scale.rows
            found["interval"] = middle + (found["interval"] - middle) / (1 + 3 / rows)
        assert_results(found, expected["details"], tolerance)
    if resumed := expected.get("resumed", {}):
        model.partial_fit(X, resumed["y"])
    if "grown" in resumed:
        assert_results(outputs(model, X), resumed["grown"], SOLVED_AGAIN)
    if "forget_X" in resumed:  # forgetting also shows that rows still hash as they did
        model.forget(table(model, resumed["forget_X"]), resumed["forget_y"])
        assert_results(outputs(model, X), resumed["results"], SOLVED_AGAIN)


# A Pipeline's own steps warn in any other release of scikit-learn.
in_any_scikit_learn = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.InconsistentVersionWarning"
)


@in_any_scikit_learn
def test_there_is_a_file_and_a_pickle_for_every_estimator():
    estimators = {name for name in randnet.__all__ if hasattr(getattr(randnet, name), "fit")}
    assert {type(load(path)).__name__ for path in FILES} == estimators - {"TransformerLayer"}
    for in_pipeline in (False, True):
        paths = [path for path in PICKLES if path.stem.startswith("pipeline") == in_pipeline]
        steps = [step for path in paths for step in steps_of(OPENERS[".pickle"](path))]
        assert {type(step).__name__ for step in steps} >= estimators


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_released_file(path):
    model, expected = load(path), expectations(path)
    for name, text in expected["parameters"].items():
        assert repr(getattr(model, name)) == text
    assert_predicts_and_resumes(model, expected)


@in_any_scikit_learn
@pytest.mark.parametrize("suffix", OPENERS)
@pytest.mark.parametrize("path", PICKLES, ids=lambda path: f"{path.parts[-3]}/{path.stem}")
def test_a_released_pickle(path, suffix):
    model, expected = OPENERS[suffix](path.with_suffix(suffix)), expectations(path)
    for version in (pickle.loads(pickle.dumps(model)), model):
        if "text" in expected:
            assert repr(version) == expected["text"]
        else:
            assert_predicts_and_resumes(version, expected)


CHILD = """
import pickle, sys
from pathlib import Path
import joblib, randnet
from randnet._runtime import core

folder = Path(sys.argv[1])
results = []
for number, (blob, X, methods) in enumerate(pickle.loads((folder / "jobs").read_bytes())):
    models = [
        pickle.loads(blob),
        joblib.load(folder / f"{number}.joblib"),
        randnet.load(folder / f"{number}.randnet"),
    ]
    results.append((models, [{name: getattr(m, name)(X) for name in methods} for m in models]))
(folder / "results").write_bytes(pickle.dumps((core.instruction_set().name, results)))
"""


@pytest.mark.parametrize("isa", _runtime.usable_isas())
def test_models_go_to_and_from_another_instruction_set(isa, tmp_path):
    jobs = []
    for number, path in enumerate(FILES):
        model, expected = load(path), expectations(path)
        blob = pickle.dumps(model)
        assert b"randnet._core" not in blob
        joblib.dump(model, tmp_path / f"{number}.joblib")
        randnet.save(model, tmp_path / f"{number}.randnet", resumable="resumed" in expected)
        jobs.append((blob, table(model, expected["X"]), list(expected["results"])))
    (tmp_path / "jobs").write_bytes(pickle.dumps(jobs))
    environment = os.environ | {"RANDNET_ISA": isa}
    subprocess.run([sys.executable, "-c", CHILD, tmp_path], env=environment, check=True)

    used, results = pickle.loads((tmp_path / "results").read_bytes())
    assert used == isa
    for path, (_, X, _), (returned, theirs) in zip(FILES, jobs, results, strict=True):
        expected = expectations(path)
        for found in (*theirs, outputs(returned[0], X)):
            assert_results(found, expected["results"], tolerance_of(returned[0], expected))
