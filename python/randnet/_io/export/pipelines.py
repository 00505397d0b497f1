"""Pipelines to ONNX. Only those with another package's step need skl2onnx."""

from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

import numpy as np
import onnx
import sklearn
from onnx.reference import ReferenceEvaluator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from randnet._data.inputs import Table
from randnet._estimators.model import Model
from randnet._estimators.rival import Rival
from randnet._io.export import onnx_graph
from randnet._io.export.rounding import Results, require_close, require_rows
from randnet._layers.inspection import steps_of
from randnet._layers.layer import Layer
from randnet._runtime.parameters import check_parameter


def build(pipeline: Pipeline, precision: str, check_on: Table | None) -> onnx.ModelProto:
    check_is_fitted(pipeline)
    check_parameter("precision", precision, "float64", "float32")
    steps = list(_steps_of(pipeline))
    if not steps:
        raise ValueError("This Pipeline has no step to export.")
    if any(isinstance(step, Model) for step in steps[:-1]):
        raise ValueError(
            "A Pipeline is exported only with randnet's model as its last step: a regressor's "
            "transform has no ONNX form."
        )
    if rival := next((step for step in steps if isinstance(step, Rival)), None):
        raise ValueError(f"This Pipeline's {type(rival).__name__} has no ONNX form.")
    foreign = [step for step in steps if not isinstance(step, Model | Layer)]
    try:
        from randnet._io.export import skl2onnx_bridge
    except Exception as error:  # a mismatched skl2onnx may raise anything
        if foreign:
            raise ImportError(_why_skl2onnx_is_needed(foreign, error)) from error
    else:
        skl2onnx_bridge.register()  # also for the user's own calls of skl2onnx
    if foreign:
        converted = skl2onnx_bridge.convert(pipeline, precision)
    else:
        converted = onnx_graph.build_steps(steps, precision)
    if precision == "float32":
        _check_rounding(pipeline, converted, require_rows(check_on))
    return converted


def _steps_of(estimator: Any) -> Iterator[Any]:
    """Also those inside a frozen step."""
    for step in steps_of(estimator):
        yield from _steps_of(step.estimator) if isinstance(step, FrozenEstimator) else [step]


def _why_skl2onnx_is_needed(steps: list[Any], error: Exception) -> str:
    names = ", ".join(dict.fromkeys(type(step).__name__ for step in steps))
    need = f"This Pipeline's {names} can go to ONNX only through skl2onnx"
    if find_spec("skl2onnx") is None:
        return f"{need}, which is not installed: pip install skl2onnx."
    return (
        f"{need}, which cannot be imported beside scikit-learn {sklearn.__version__} ({error}). "
        "Upgrade skl2onnx, or fit and export after pip install 'scikit-learn<1.10'. randnet's own "
        "steps need no skl2onnx, and its ELMs and layers scale their inputs themselves."
    )


def _check_rounding(pipeline: Pipeline, converted: onnx.ModelProto, X: Table) -> None:
    rows = X.toarray() if hasattr(X, "toarray") else np.asarray(X)
    evaluator = ReferenceEvaluator(converted)
    with np.errstate(all="ignore"):  # an overflow fails the check
        arrays: Any = evaluator.run(None, {"X": rows.astype(np.float32)})
    outputs = dict(zip(evaluator.output_names, arrays, strict=True))
    has_units = hasattr(pipeline, "predict")
    if "label" in outputs:
        chances = pipeline.predict_proba(X) if hasattr(pipeline, "predict_proba") else None
        labels = outputs["label"].astype(pipeline.classes_.dtype)
        wanted = Results(None, pipeline.predict(X).astype(str), chances)
        found = Results(None, labels.astype(str), outputs.get("probabilities"))
    else:
        values = np.asarray(pipeline.predict(X) if has_units else pipeline.transform(X))
        wanted, found = (Results(array.reshape(len(rows), -1)) for array in (values, arrays[0]))
    require_close([(wanted, found)], has_units)
