"""Models in files: a documented format that holds numbers and text, and never code."""

import json
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from randnet._io.atomic import PathLike, checked_path, replacing
from randnet._io.storage import container
from randnet._io.storage.estimators import check_type, read_estimator, write_estimator
from randnet._runtime.config import __version__
from randnet._runtime.parameters import BOOLEAN, check_parameter
from randnet._state.sections import Section, Writer, explained

__all__ = ["load", "save"]


def save(model: BaseEstimator, path: PathLike, *, resumable: bool = False) -> None:
    """Write a fitted model to a file that every later release of randnet can load.

    The file has the model's parameters, weights, labels and column names. It appears whole or not
    at all, so a failure leaves an earlier file of that name as it was.

    Parameters
    ----------
    model : fitted randnet estimator
        For a Pipeline or a subclass, use joblib.
    path : str or Path
        The file to write. The usual suffix is ".randnet"; none is added.
    resumable : bool, default=False
        Whether an ELM or readout estimator also stores what `partial_fit`, `forget` and `merge`
        need. That takes about 4 n_hidden^2 bytes more, and includes training rows. The other
        estimators have nothing to resume, and ignore it.

    Notes
    -----
    The files of `SparseELMClassifier` and `SRCClassifier` always contain training rows: the
    support vectors, and the dictionary.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from sklearn.datasets import load_iris
    >>> from randnet import ELMClassifier, load, save
    >>> X, y = load_iris(return_X_y=True)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "iris.randnet")
    ...     save(ELMClassifier(random_state=0).fit(X, y), path)
    ...     load(path).predict(X[::50])
    array([0, 1, 2])
    """
    check_type(model)
    check_is_fitted(model)
    check_parameter("resumable", resumable, BOOLEAN)
    with replacing(path) as file:
        out = Writer(resumable=bool(resumable))
        description = {"written_by": __version__, **write_estimator(out, model)}
        with explained("Cannot save the model, because load would refuse its file"):
            read_estimator(Section(json.loads(json.dumps(description)), out.arrays))
        container.write(file, description, out.arrays)


def load(path: PathLike) -> Any:
    """Read a model that `save` wrote, on any machine, in this or any earlier release.

    Nothing in the file is run as code.

    Parameters
    ----------
    path : str or Path
        The file to read.

    Returns
    -------
    estimator
        The fitted model.

    Raises
    ------
    ValueError
        If the file is not a model, is truncated, altered or inconsistent, or is in a newer format.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from randnet import ReadoutRegressor, load, save
    >>> first = ReadoutRegressor(penalty=None).partial_fit([[0], [1]], [1, 3])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "line.randnet")
    ...     save(first, path, resumable=True)
    ...     load(path).partial_fit([[2], [3]], [5, 7]).predict([[10]]).round(6)
    array([21.])
    """
    with checked_path(path).open("rb") as file, explained(f"Cannot load {file.name!r}"):
        return read_estimator(Section(*container.read(file)))
