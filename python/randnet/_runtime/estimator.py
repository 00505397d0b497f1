"""What every estimator and layer is built on."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from inspect import cleandoc
from textwrap import indent
from typing import Any, ClassVar, Self

from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from randnet._runtime.locks import lock_of


class Estimator(BaseEstimator):
    """An estimator, with these fitted attributes.

    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of str
        Their names, if X had any.
    """

    _stored: ClassVar[dict[str, Any]] = {}  # fitted attributes; see randnet._state.fields
    # Pickling needs the file format, which needs the estimators, so randnet._io sets these.
    _pack: ClassVar[Callable[["Estimator", dict[str, Any]], dict[str, Any]]]
    _unpack: ClassVar[Callable[["Estimator", dict[str, Any]], None]]

    def __init_subclass__(cls, **options: Any) -> None:
        """A docstring's line `{Base}` stands for that base's docstring, less its summary."""
        super().__init_subclass__(**options)
        texts = {base.__name__: cleandoc(base.__doc__ or "") for base in cls.__mro__}

        def shared(line: re.Match[str]) -> str:
            return indent(texts[line[2]].partition("\n\n")[2], line[1])

        if cls.__doc__:
            cls.__doc__ = re.sub(rf"(?m)^( *)\{{({'|'.join(texts)})\}}$", shared, cls.__doc__)

    def _fitted_with(self) -> dict[str, Any]:
        """The values of the parameters that the fitted state depends on, as they were then."""
        return {}

    def _restored(self, section: Any) -> None:
        """Check the stored attributes against each other, and set those that follow from them."""

    def __getstate__(self) -> dict[str, Any]:
        return self._pack(dict(super().__getstate__()))

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._unpack(dict(state))

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(vars(self))
        return twin

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


@contextmanager
def unchanged_on_failure(estimator: object) -> Iterator[None]:
    """Fitted state is only ever replaced, so restoring the attributes undoes a call.

    Calls from several threads take turns.
    """
    with lock_of(estimator):
        before = dict(vars(estimator))
        try:
            yield
        except BaseException:
            estimator.__dict__ = before
            raise
