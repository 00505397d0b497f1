"""What every hidden layer shares: a transformer around a feature map of the core."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin, clone
from sklearn.utils import Tags, gen_batches
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted

from randnet._data.batch import Reader
from randnet._data.cells import sources_of
from randnet._data.device_batch import read_anywhere
from randnet._data.device_math import evaluate_on, require_device_rows
from randnet._data.devices import Device, to_host
from randnet._data.inputs import CELLS, NUMBERS, FloatArray, Form, Table, check_inputs, set_columns
from randnet._data.readings import Reading
from randnet._data.sample import Sample
from randnet._data.source import Source, Summary
from randnet._data.targets import encode_classes, encode_values
from randnet._data.text import TextModel
from randnet._graph.operations import Operation
from randnet._layers.callables import name_of
from randnet._layers.table_operations import TextInputs
from randnet._runtime import core
from randnet._runtime.estimator import Estimator, unchanged_on_failure
from randnet._runtime.memory import require_memory
from randnet._runtime.parameters import check_parameters, derived_seed
from randnet._runtime.threads import computing
from randnet._state.fields import Field
from randnet._state.sections import Section, Writer

UNITS = "units/{name}"
Axes = tuple[int, ...]  # the inputs that a derivative is taken along


def _write_map(out: Writer, feature_map: core.FeatureMap) -> dict[str, Any]:
    parts = feature_map.parts
    arrays = {name: part for name, part in parts.items() if isinstance(part, np.ndarray)}
    if callable(function := parts.get("activation")):
        if not out.is_pickle:
            raise TypeError(
                f"Cannot save the activation {name_of(function)}, since a file never holds code. "
                "Use joblib.dump, or an activation that has a name here."
            )
        parts["activation"] = (out / "activation").object(function)
    return {"map": feature_map.kind} | parts | out.named(**arrays)


def _read_map(section: Section, key: str) -> core.FeatureMap:
    units = section.section(key)
    # Formats 1 and 2 had only these two maps, and did not name them.
    units.fields.setdefault("map", "hadamard" if "signs" in units else "dense")
    kind = units.choice("map", *section.scope["model"]._maps)
    parts = {
        name: units.arrays.get(value, value) if isinstance(value, str) else value
        for name, value in units.fields.items()
    }
    with section.checking(key):
        feature_map = core.FeatureMap(kind, parts)
    inputs = section.length("inputs") + section.scope["model"]._text_coordinates
    section.require(feature_map.inputs == inputs, key, "take other columns")
    return feature_map


class Layer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """A kind of layer names its maps, and has `_planned_width`, `_draw` and `_operations`."""

    _maps: ClassVar[tuple[str, ...]]  # the kinds of feature map that it makes
    _form: ClassVar[Form] = NUMBERS
    _needs_each_column = True  # in the summary, or else some stand for all
    _learns_from_sample: ClassVar[bool] = False  # and so wants a large one
    _rows_exported_at_once: ClassVar[int] = 512
    # A kind of layer lists, at UNITS, any fitted values that its map does not hold.
    _stored: ClassVar = {"_map": Field(_read_map, _write_map, "units")}
    _map: core.FeatureMap

    def _planned_width(self, summary: Summary, sample: Sample | None) -> int:
        """The number of features, before any work is spent on drawing them."""
        raise NotImplementedError

    def _draw(
        self, context: core.Context, summary: Summary, sample: Sample | None
    ) -> core.FeatureMap:
        """The map for these rows. If `_needs_sample`, this and `_planned_width` get one."""
        raise NotImplementedError

    def _operations(self, inputs: Operation) -> Operation:
        """What the map computes."""
        raise NotImplementedError

    def _text_inputs(self) -> TextInputs | None:
        """For a layer that reads cells: how the inputs of `_operations` stand for text."""
        return None

    def _exported_rows(self, X: Table) -> Iterator[FloatArray]:
        """Checked rows as the inputs of `_operations`, a few at a time."""
        text = self._text_inputs()
        for rows in gen_batches(X.shape[0], self._rows_exported_at_once):
            yield text.coded(X, rows) if text else core.Rows(X[rows]).read()

    @property
    def _n_weights(self) -> float:
        return self._map.multiply_adds

    def _first_rows(self, X: Table, y: Any) -> Table:
        """What a prepared layer's first training rows are read from. It may settle `_form`."""
        return X

    def _adapted(self, reader: Reader) -> Reader:
        """The reader, set to read X as this layer takes it."""
        return replace(
            reader,
            form=self._form,
            readings=self._readings,
            summarises_each_column=self._needs_each_column,
        )

    def _input_statistics(self) -> FloatArray:
        """The means and deviations of the inputs, for a map that needs them to rank the columns."""
        return np.zeros((0, 0))

    @property
    def _uses_targets(self) -> bool:
        return False

    def _takes_for_classes(self, y: Any) -> bool:
        return type_of_target(y) in ("binary", "multiclass")

    def _needs_sample(self, summary: Summary) -> bool:
        return self._uses_targets

    def _unfitted_copy(self) -> "Layer":
        return cast(Layer, clone(self))

    def _redrawn(self, turn: int) -> "Layer":
        """For a further draw of a prepared layer: the same settings, under another seed."""
        twin = self._unfitted_copy()
        if (seed := getattr(self, "random_state", None)) is None:
            return twin
        return cast(Layer, twin.set_params(random_state=derived_seed(seed, turn)))

    def _background_rows(self) -> FloatArray:
        """A few inputs of the map that stand for the training rows."""
        raise ValueError(
            "contributions needs a background for this layer. Pass some typical rows of X as "
            "background=."
        )

    def _derivatives(
        self, context: core.Context, X: Table, wanted: Sequence[Axes], readout: FloatArray
    ) -> FloatArray:
        """Of the features times `readout`, as rows x wanted x outputs. None is of order 0."""
        raise ValueError(f"Derivatives are for the plain layer, not for a {type(self).__name__}.")

    def _prepare(self) -> None:
        """The first step of a draw, which checks the parameters."""
        check_parameters(self, *type(self).__mro__)

    def _check_rows(self, summary: Summary, earlier_rows: int = 0) -> None:
        """Warn of training rows that the fitted layer does not suit, or refuse them."""

    def _check_more_rows(self, source: Source) -> None:
        """Warn of what these training rows hold, but the fitted layer cannot learn from."""

    @property
    def _readings(self) -> Sequence[Reading] | None:
        """How a fitted layer reads a table's columns."""
        return vars(self).get("_column_readings") if self.__sklearn_is_fitted__() else None

    @property
    def _text_coordinates(self) -> int:
        """How many inputs its map has besides the columns of X."""
        readings = vars(self).get("_column_readings", ())
        return len(sources_of(readings)) - len(readings)

    def _with_words(
        self, context: core.Context, source: Source, drawn: Callable[[Sample], Sample] | None = None
    ) -> Source:
        """Before a first draw, fits a model to each column of free text."""
        readings = list(source.summary.columns.get("_column_readings", ()))
        if self._readings is not None or not any(reading.is_text for reading in readings):
            return source
        sample = source.sample(context, is_large=True).filled()
        rows = (drawn(sample) if drawn else sample).dataset()
        texts = {cell: text for text, cell in sorted(sample.texts)}
        for k, reading in enumerate(readings):
            if reading.is_text:
                words = TextModel.fitted(context, sample.X[:, k], texts, rows)
                readings[k] = replace(reading, words=words)
        has_words = any(reading.words for reading in readings)
        return source.with_words(context, readings) if has_words else source

    def _check_new_rows(self, X: Table) -> None:
        """As `_check_rows`, for checked rows that are predicted or transformed."""

    def _check_columns(self, summary: Summary) -> None:
        if summary.inputs != (own := self._map.inputs - self._text_coordinates):
            raise ValueError(f"X has {summary.inputs} features, but layer takes {own}.")

    @staticmethod
    def _check_names(summary: Summary, fitted: Any) -> None:
        given = list(summary.columns.get("feature_names_in_", []))
        if given and (own := list(getattr(fitted, "feature_names_in_", []))) and given != own:
            raise ValueError(f"X has the columns {given}, but layer was fitted on {own}.")

    def fit(self, X: Table, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Draw the layer to suit X. Only a layer that is drawn from the targets uses y."""
        with unchanged_on_failure(self), computing() as context:
            self._prepare()
            encode = None
            if self._uses_targets:
                is_classes = y is None or self._takes_for_classes(to_host(y))
                encode = encode_classes if is_classes else encode_values
            self.__dict__.pop("_map", None)
            X = self._first_rows(X, y)
            reader = self._adapted(Reader(encode))
            batch = read_anywhere(reader, self._operations, self, X, y, sample_weight)
            source = self._with_words(context, batch)
            self._map_for(context, source.summary, self._sample_from(context, source))
        return self

    def fit_transform(self, X: Table, y: Any = None, sample_weight: ArrayLike | None = None) -> Any:
        """Draw the layer, and give the features that a model would learn these rows from.

        They differ from `transform(X)` only in a table layer, if a column has rare levels. A row's
        own target is then left out of its level's mean, as in scikit-learn's TargetEncoder.
        """
        self.fit(X, y, sample_weight)
        return self._transform(X, as_trained=True) if self._form is CELLS else self.transform(X)

    def transform(self, X: Table) -> Any:
        """The hidden activations: float32 for float32 input, and float64 for any other."""
        if (device := Device.of(X)) is None:
            return self._transform(X, as_trained=False)
        describe = partial(self._operations, Operation(self._fitted_map.inputs))
        require_device_rows(device, self, X)
        with device.computing():
            return evaluate_on(device, self._map, describe, X, device.floats_for(X))

    def _transform(self, X: Table, as_trained: bool) -> NDArray[np.floating[Any]]:
        fitted, X = self._fitted_map, check_inputs(self, X, reset=False)
        self._check_new_rows(X)
        single = X.dtype == np.float32
        size = X.shape[0] * fitted.width * (4 if single else 8)
        require_memory(size, "The result", "Transform fewer rows at once.")
        features = core.Features(fitted, "float32" if single else "float64")
        features = features.for_moments() if as_trained else features
        with computing(work=X.shape[0] * fitted.multiply_adds) as context:
            transform = features.transform_single if single else features.transform
            return transform(context, core.Rows(X))

    @property
    def _will_see_targets(self) -> bool:
        return self._uses_targets and not self.__sklearn_is_fitted__()

    @property
    def _is_settled(self) -> bool:
        """Whether a prepared layer has nothing left to draw."""
        return self.__sklearn_is_fitted__()

    @property
    def _wants_large_sample(self) -> bool:
        return self._learns_from_sample and not self.__sklearn_is_fitted__()

    def _sample_from(
        self, context: core.Context, source: Source, always: bool = False
    ) -> Sample | None:
        if always or (not self.__sklearn_is_fitted__() and self._needs_sample(source.summary)):
            sample = source.sample(context, is_large=self._wants_large_sample)
            return replace(sample, source=source) if sample.is_large else sample
        return None

    def _importances(self, readout: FloatArray, n_jobs: int | None) -> FloatArray:
        fitted = self._fitted_map
        remedy = "Use fewer hidden units (n_hidden)."
        require_memory(24 * self._n_weights, "Ranking the columns", remedy)
        with computing(n_jobs) as context:
            sizes = fitted.sensitivities(context, readout, self._input_statistics())
        if not sizes.size:
            raise AttributeError(f"A {type(self).__name__} gives no feature_importances_.")
        if readings := self._readings:
            sizes = np.sqrt(np.bincount(sources_of(readings), sizes**2))
        return sizes / (sizes.sum() or 1)

    def _width_for(self, summary: Summary, sample: Sample | None) -> int:
        is_fitted = self.__sklearn_is_fitted__()
        return self._map.width if is_fitted else self._planned_width(summary, sample)

    def _map_for(
        self, context: core.Context, summary: Summary, sample: Sample | None
    ) -> core.FeatureMap:
        """Draws the layer for these rows or, if it is fitted, checks it against them."""
        if not self.__sklearn_is_fitted__():
            self._map = self._draw(context, summary, sample and sample.filled())
            set_columns(self, summary.columns)
            return self._map
        self._check_columns(summary)
        self._check_names(summary, self)
        self._check_rows(summary)
        return self._map

    @property
    def _fitted_map(self) -> core.FeatureMap:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self._map

    @property
    def _n_features_out(self) -> int:
        return self._fitted_map.width

    n_hidden_ = _n_features_out  # unless a kind of layer has features besides its units

    def __sklearn_is_fitted__(self) -> bool:
        return "_map" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self._uses_targets
        tag_inputs(tags, self._form)
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def background_size(columns: int) -> int:
    """Explaining a row takes a step for each column of each of these."""
    return int(np.clip(1200 // columns, 48, 256))


def herded(
    context: core.Context, feature_map: core.FeatureMap, rows: FloatArray, weights: FloatArray
) -> FloatArray:
    """Those that best stand for all of `rows`, which are in random order."""
    features, count = core.Features(feature_map, "float32"), background_size(rows.shape[1])
    return rows[core.herded_rows(context, features, core.Rows(rows), weights, count)]


def tag_inputs(tags: Tags, form: Form) -> None:
    inputs = tags.input_tags
    inputs.allow_nan, inputs.sparse = form is CELLS, form is NUMBERS
    inputs.two_d_array, inputs.three_d_array = 2 in form.dimensions, 3 in form.dimensions


def identity_map(width: int) -> core.FeatureMap:
    return core.FeatureMap("identity", {"width": int(width)})


class IdentityLayer(Layer):
    """Stands for no layer, in a readout on the user's own features."""

    def _planned_width(self, summary: Summary, sample: Sample | None) -> int:
        return summary.inputs

    def _draw(
        self, context: core.Context, summary: Summary, sample: Sample | None
    ) -> core.FeatureMap:
        return identity_map(summary.inputs)

    def _operations(self, inputs: Operation) -> Operation:
        return inputs
