"""Runs what the exporters write."""

import os
import subprocess
from importlib import import_module

import onnx
import pytest

from optional import optional

onnxruntime = optional("onnxruntime")
METHODS = {
    "label": "predict",
    "prediction": "predict",
    "probabilities": "predict_proba",
    "decision": "decision_function",
    "features": "transform",
}
STRICT = ["-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Wdouble-promotion", "-Wshadow"]


def _skl2onnx_fault():
    try:
        import_module("skl2onnx")
    except ImportError as error:  # as beside scikit-learn 1.10
        return f"skl2onnx cannot be imported: {error}"
    return ""


needs_skl2onnx = pytest.mark.skipif(bool(_fault := _skl2onnx_fault()), reason=_fault)


def run_onnx(converted, X, **text):
    onnx.checker.check_model(converted, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(
        converted.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    names = [METHODS[output.name] for output in session.get_outputs()]
    return dict(zip(names, session.run(None, text if X is None else {"X": X, **text}), strict=True))


def compile_c(folder, source, *options, standard="c99"):
    if os.name != "posix":
        pytest.skip("needs a POSIX compiler")
    compiler = [os.environ.get("CC", "cc"), f"-std={standard}"]
    if "++" in standard:
        compiler = [os.environ.get("CXX", "c++"), f"-std={standard}", "-xc++"]
    (folder / "main.c").write_text(source)
    command = [*compiler, *STRICT, "-Werror", "main.c", "-o", "main", *options]
    if not {"-c", "-fsyntax-only"} & {*options}:  # Clang objects to a library that is not linked
        command.append("-lm")
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return folder / "main"
