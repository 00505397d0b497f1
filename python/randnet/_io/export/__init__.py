"""Fitted models for other runtimes: ONNX, C and PyTorch."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from randnet._data.inputs import NUMBERS, Table, form_of
from randnet._graph.interpreter import Program, with_wide_inputs
from randnet._graph.operations import Operation
from randnet._io.atomic import PathLike, replacing
from randnet._io.export import c_header
from randnet._io.export.network import check_model, layer_of, network_of, outputs_on

if TYPE_CHECKING:
    import onnx

__all__ = ["to_c", "to_onnx", "to_torch"]


def to_onnx(
    model: BaseEstimator,
    path: PathLike | None = None,
    *,
    precision: str = "float64",
    check_on: Table | None = None,
) -> "onnx.ModelProto":
    """Convert a fitted model to ONNX, with its input scaling, labels and probabilities.

    It needs the `onnx` extra.

    Parameters
    ----------
    model : fitted ELM estimator, readout estimator, layer or Pipeline
        The model to convert. A Pipeline's input must be numbers. Steps from other packages need
        skl2onnx, and must be ones that it converts.
    path : str or Path, default=None
        A file to write the result to.
    precision : {"float64", "float32"}, default="float64"
        The type of the input, the weights and the arithmetic.
    check_on : array, DataFrame or sparse matrix, default=None
        Typical rows of X, which "float32" requires. The export is refused if float32 moves the
        outputs on them by more than 0.001 of their range, or changes over 0.001 of the labels.

    Returns
    -------
    onnx.ModelProto
        Its input is "X". Its outputs are "label", "probabilities" (if the model has them) and
        "decision" for a classifier, "prediction" for a regressor, and "features" for a layer. A
        table layer takes its columns of text apart from the others, as the input "text".

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from randnet import ELMClassifier, to_onnx
    >>> model = ELMClassifier(random_state=0).fit(*load_iris(return_X_y=True))
    >>> [output.name for output in to_onnx(model).graph.output]
    ['label', 'probabilities', 'decision']
    """
    if find_spec("onnx") is None:
        raise ImportError("to_onnx needs the onnx package: pip install 'randnet[onnx]'.")
    from randnet._io.export import onnx_graph

    if isinstance(model, Pipeline):
        from randnet._io.export import pipelines

        converted = pipelines.build(model, precision, check_on)
    else:
        converted = onnx_graph.build(network_of(model, "to_onnx", precision, check_on))
    if path is not None:
        with replacing(path) as file:
            file.write(converted.SerializeToString())
    return converted


def to_c(
    model: BaseEstimator,
    path: PathLike | None = None,
    *,
    name: str = "model",
    precision: str = "float64",
    check_on: Table | None = None,
) -> str:
    """Convert a fitted model to one C99 header, with its input scaling, labels and probabilities.

    The header needs only the standard maths library. It keeps the weights in constant arrays, and
    allocates nothing.

    Parameters
    ----------
    model : fitted ELM estimator, readout estimator or layer
        The model to convert.
    path : str or Path, default=None
        A file to write the result to.
    name : str, default="model"
        The prefix of every identifier, so that one program can hold several models.
    precision : {"float64", "float32"}, default="float64"
        Whether the inputs, the weights and the arithmetic are `double` or `float`.
    check_on : array, DataFrame or sparse matrix, default=None
        Typical rows of X, which "float32" requires. The export is refused if float32 moves the
        outputs on them by more than 0.001 of their range, or changes over 0.001 of the labels.

    Returns
    -------
    str
        The header. It has a function for each of the model's `predict`, `predict_proba`,
        `decision_function` and `transform`, which takes one row. For a table layer, `text_code`
        gives the number that stands for a text in that row.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from randnet import ELMClassifier, to_c
    >>> model = ELMClassifier(n_hidden=20, random_state=0).fit(*load_iris(return_X_y=True))
    >>> "long iris_predict(const iris_real *x)" in to_c(model, name="iris")
    True
    """
    header = c_header.build(network_of(model, "to_c", precision, check_on), name)
    if path is not None:
        with replacing(path) as file:
            file.write(header.encode("ascii"))
    return header


def to_torch(model: BaseEstimator) -> Any:
    """Convert a fitted model to a PyTorch module, through which gradients pass.

    It needs PyTorch and the `device` extra.

    Parameters
    ----------
    model : fitted readout estimator, RandomLayer, or ELM estimator on one
        The model to convert.

    Returns
    -------
    torch.nn.Module
        Calling it gives a classifier's `decision_function`, a regressor's `predict` or a layer's
        `transform`. It also has `predict_proba`, and `predict`, which gives a class as its position
        in `classes_`. Its weights are float64 buffers on the CPU; `.to(...)` moves or narrows them.
    """
    check_model(model, "to_torch")
    features = with_wide_inputs(layer_of(model)._operations(Operation(model.n_features_in_)))
    if form_of(model) is not NUMBERS:
        raise ValueError("to_torch takes only the plain layer. Use to_onnx for the others.")
    if not (find_spec("torch") and find_spec("array_api_compat")):
        raise ImportError("to_torch needs two packages: pip install torch 'randnet[device]'.")
    from randnet._io.export.torch_module import Head

    _, outputs = outputs_on(features, model)
    return Head(Program(outputs), model.n_features_in_)
