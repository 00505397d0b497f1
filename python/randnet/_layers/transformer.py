"""Any scikit-learn transformer as a layer."""

import copy
from dataclasses import dataclass
from typing import Any, ClassVar, NoReturn, cast

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator

from randnet._data import frames
from randnet._data.batch import Batch
from randnet._data.cells import Cells
from randnet._data.devices import Device
from randnet._data.inputs import (
    NUMBERS,
    TRANSFORMED,
    FloatArray,
    Form,
    Table,
    Transformed,
    checked_features,
    dense,
)
from randnet._data.sample import Sample
from randnet._data.source import Summary
from randnet._graph.operations import Operation
from randnet._layers.callables import check_row_by_row
from randnet._layers.inspection import (
    has_been_fitted,
    ignores_names,
    is_supervised,
    parameters_named,
)
from randnet._layers.layer import Layer, identity_map
from randnet._runtime import core, warn
from randnet._runtime.memory import require_memory
from randnet._runtime.parameters import (
    SEED,
    Kind,
    RandomSource,
    derived_seed,
    parameter,
    takes_parameters,
)
from randnet._state.fields import Field
from randnet._state.kinds import integer
from randnet._state.sections import Section, Writer

TRANSFORMER = Kind(
    "a scikit-learn transformer",
    lambda value: isinstance(value, BaseEstimator) and hasattr(value, "transform"),
)
_WITHOUT_NAMES = (
    "Here the transformer gets arrays without names; see TransformerLayer. Select columns by their "
    "positions, or put the transformer ahead of the model in a Pipeline."
)


@dataclass(frozen=True)
class _Features:
    transformer: Any

    def __call__(self, rows: FloatArray) -> FloatArray:
        return dense(self.transformer.transform(rows))


def _write_map(out: Writer, feature_map: core.FeatureMap) -> int:
    if not out.is_pickle:
        raise TypeError(
            f"Cannot save the layer's {out.owner._name}, since a file never holds code. Use "
            "joblib.dump."
        )
    return feature_map.width


def _read_map(section: Section, key: str) -> core.FeatureMap:
    layer: TransformerLayer = section.scope["model"]
    section.require(hasattr(layer, "transformer_"), key, "is of a transformer that is missing")
    return layer._map_of(section.length("inputs"), integer(1).read(section, key))


@takes_parameters
class TransformerLayer(Layer):
    """A scikit-learn transformer as a layer. A model makes one from `layer=transformer`.

    Finite numbers go through it a block at a time, so its features are never held whole. It is
    fitted on a float64 copy of them, or in Dask on a sample, and without sample weights. It can be
    pickled, but not saved or exported.

    Other X, such as texts, goes through it at once, as in a Pipeline. So does X for an imputer or
    a supervised transformer, and a frame for one that may read the names. Such a model has no
    `forget` or `contributions`. That is only for the `fit` and `partial_fit` of an ELM with this
    one layer; anywhere else it gets blocks of numbers.

    Parameters
    ----------
    transformer : scikit-learn transformer
        It is cloned and fitted, unless it is fitted already.
    random_state : int, RandomState or Generator, default=None
        Seeds those of its estimators that have no seed.

    Attributes
    ----------
    transformer_ : scikit-learn transformer
        The fitted transformer.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.kernel_approximation import Nystroem
    >>> from randnet import ELMClassifier
    >>> model = ELMClassifier(layer=Nystroem(), random_state=0).fit(*load_iris(return_X_y=True))
    >>> model.layer_.transformer_.components_.shape
    (100, 4)
    """

    transformer: Any = parameter(TRANSFORMER, default=(), kw_only=False)
    random_state: RandomSource = parameter(SEED, default=None)

    _stored: ClassVar = {"_map": Field(_read_map, _write_map, "width")}

    @property
    def _form(self) -> Form:  # type: ignore[override]
        return TRANSFORMED if TRANSFORMED.attribute in vars(self) else NUMBERS

    @property
    def _name(self) -> str:
        return type(self.transformer_).__name__

    def _unfitted_copy(self) -> Layer:
        """Unlike a clone, it keeps a transformer that is fitted."""
        return TransformerLayer(self.transformer, random_state=self.random_state)

    def _redrawn(self, turn: int) -> Layer:
        twin = super()._redrawn(turn)
        if self._is_given:
            return twin
        seeds = parameters_named(self.transformer, "random_state").items()
        other = {key: derived_seed(seed, turn) for key, seed in seeds if seed is not None}
        return cast(Layer, twin.set_params(transformer=clone(self.transformer).set_params(**other)))

    def _prepare(self) -> None:
        super()._prepare()
        self.__dict__.pop(TRANSFORMED.attribute, None)
        given = self.transformer
        self._is_given = has_been_fitted(given)
        if isinstance(given, FrozenEstimator):
            self.transformer_ = given.estimator
        elif self._is_given:
            self.transformer_ = copy.deepcopy(given)  # so that refitting it changes nothing
        else:
            self.transformer_ = clone(given)
            for k, (key, seed) in enumerate(parameters_named(given, "random_state").items()):
                if seed is None and self.random_state is not None:
                    self.transformer_.set_params(**{key: derived_seed(self.random_state, k)})

    @property
    def _uses_targets(self) -> bool:
        return not vars(self).get("_is_given", True) and is_supervised(self.transformer_)

    @property
    def _is_settled(self) -> bool:
        return self._is_given or self.__sklearn_is_fitted__()

    def _warn_if_supervised(self) -> None:
        if self._uses_targets:
            warn(
                f"{self._name} learns from the targets, also from those of the rows that choose "
                "alpha and calibrate, so the model may be too confident. Fit it on other rows, "
                "and pass it as a FrozenEstimator."
            )

    def _takes_blocks_of(self, X: Table) -> bool:
        if self._uses_targets or parameters_named(self.transformer_, "missing_values"):
            return False
        if (frame := frames.as_frame(X)) is not None:
            is_plain = all(map(frames.is_plain, frame.schema.dtypes()))
            X = frame.to_numpy() if is_plain and ignores_names(self.transformer_) else None
        is_plain = isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "biuf"
        return bool(is_plain and np.isfinite(X.sum(dtype=float)))

    def _first_rows(self, X: Table, y: Any) -> Table:
        if Device.of(X) is not None or self._takes_blocks_of(X):
            return X
        self._warn_if_supervised()
        own = self.transformer_
        features = checked_features(own.transform(X) if self._is_given else own.fit_transform(X, y))
        self._transformed_shape = [features.shape[1]]
        return Transformed(X, features)

    @property
    def _wants_large_sample(self) -> bool:
        return self._form is NUMBERS and not (self.__sklearn_is_fitted__() or self._is_given)

    def _needs_sample(self, summary: Summary) -> bool:
        return self._form is NUMBERS

    def _planned_width(self, summary: Summary, sample: Sample | None) -> int:
        """For blocks it is known only once the transformer is fitted."""
        return self._transformed_shape[0] if self._form is TRANSFORMED else 1

    def _draw(
        self, context: core.Context, summary: Summary, sample: Sample | None
    ) -> core.FeatureMap:
        if self._form is TRANSFORMED:
            return self._map_of(summary.inputs, self._transformed_shape[0])
        assert sample is not None
        self._warn_if_supervised()
        features, rows = _Features(self.transformer_), core.Rows(sample.X[:64]).read()
        try:
            if self._is_given:
                self._check_names(summary, self.transformer_)
            else:
                self.transformer_.fit(*_training_rows(sample))
            width = checked_features(features(rows.copy())).shape[1]
        except Exception as error:
            if "feature_names_in_" in summary.columns and not ignores_names(self.transformer_):
                error.add_note(_WITHOUT_NAMES)
            raise
        check_row_by_row(self._name, features, rows)
        return self._map_of(summary.inputs, width)

    def _map_of(self, inputs: int, width: int) -> core.FeatureMap:
        if self._form is TRANSFORMED:
            return identity_map(width)
        parts = {"transformer": _Features(self.transformer_), "inputs": inputs, "width": width}
        return core.FeatureMap("hosted", parts)

    def _operations(self, inputs: Operation) -> NoReturn:
        raise ValueError(
            f"The layer's {self._name} is Python code, so it cannot be exported or run on a "
            "device. For ONNX, put it ahead of a readout estimator in a Pipeline."
        )

    def _importances(self, readout: FloatArray, n_jobs: int | None) -> NoReturn:
        raise AttributeError(f"A {self._name} as a layer gives no feature_importances_.")


def _training_rows(sample: Sample) -> tuple[Table, Any]:
    """All of them if they are at hand, in float64 as the blocks will be. It may overwrite them."""
    X, y = sample.X, sample.y
    if isinstance(batch := sample.source, Batch):
        X = core.Rows(batch.X).read() if isinstance(batch.X, Cells) else batch.X
        X, y = (X, batch.y) if batch.kept is None else (X[batch.kept], batch.y[batch.kept])
    require_memory(8 * X.size, "A copy of X for the transformer", "Pass it fitted on some rows.")
    return X.astype(np.float64), sample.targets.decode(y)
