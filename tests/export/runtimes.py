"""Runs what the exporters write."""

import subprocess

import onnx
import onnxruntime

METHODS = {
    "label": "predict",
    "prediction": "predict",
    "probabilities": "predict_proba",
    "decision": "decision_function",
    "features": "transform",
}
STRICT = ["-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Wdouble-promotion", "-Wshadow"]


def run_onnx(converted, X, **text):
    onnx.checker.check_model(converted, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(
        converted.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    names = [METHODS[output.name] for output in session.get_outputs()]
    return dict(zip(names, session.run(None, text if X is None else {"X": X, **text}), strict=True))


def compile_c(folder, source, *options, compiler=("cc", "-std=c99")):
    (folder / "main.c").write_text(source)
    command = [*compiler, *STRICT, "-Werror", "main.c", "-o", "main", *options, "-lm"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return folder / "main"
