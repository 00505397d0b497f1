"""What the layers that are made of layers share."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar, cast

import numpy as np

from randnet._data.columns import Kinds
from randnet._data.inputs import CELLS, NUMBERS, SERIES, FloatArray, Form, Table
from randnet._data.readings import Reading
from randnet._data.source import Source, Summary
from randnet._layers.given import form_taken_by, layer_from
from randnet._layers.layer import Layer
from randnet._layers.table_operations import TextInputs
from randnet._runtime import core
from randnet._runtime.parameters import (
    SEED,
    Kind,
    RandomSource,
    parameter,
    seed_from,
    takes_parameters,
)
from randnet._state.fields import OMITTED, Field
from randnet._state.kinds import estimator, list_of
from randnet._state.sections import Section

_LAYERS = Kind(
    "a list of one or more layers", lambda value: isinstance(value, list | tuple) and len(value) > 0
)


def _read_map(section: Section, key: str) -> core.FeatureMap:
    whole: Composite = section.scope["model"]
    with section.checking("layers"):
        whole._check_forms()
        for layer in whole._readers:
            if layer._form is not SERIES and layer.n_features_in_ != whole.n_features_in_:
                raise ValueError("they take other columns")
        return whole._joined([layer._map for layer in whole.layers_])


@takes_parameters
class Composite(Layer):
    """A layer that is made of layers, with these parameters and attributes.

    Parameters
    ----------
    layers : list
        Each is what a model takes as `layer`, and is used as it is if it is fitted.
    random_state : int, RandomState or Generator, default=None
        Gives a different seed to each layer that has none.

    Attributes
    ----------
    layers_ : list
        The fitted layers.
    n_hidden_ : int
        The sum of theirs.
    """

    layers: Any = parameter(_LAYERS, default=(), kw_only=False)
    random_state: RandomSource = parameter(SEED, default=None)

    _joined: ClassVar[type[core.SideBySide | core.Chain]]
    _reading: ClassVar[slice]  # those of its layers that read X
    _stored: ClassVar = {
        "layers_": list_of(estimator(Layer)),
        "_map": Field(_read_map, lambda out, feature_map: OMITTED),
    }

    def _check_forms(self) -> None:
        """Refuse layers that do not go together."""
        raise NotImplementedError

    @property
    def _readers(self) -> list[Layer]:
        return self.layers_[self._reading]

    @property
    def n_hidden_(self) -> int:
        return sum(layer.n_hidden_ for layer in self.layers_)

    @property
    def columns_(self) -> dict[Any, str]:
        """That of its first table layer."""
        if self._form is not CELLS:
            raise AttributeError("Only a table layer has columns_.")
        return cast(dict[Any, str], self._of_own_form.columns_)

    @property
    def _form(self) -> Form:  # type: ignore[override]
        layers = vars(self).get("layers_", self.layers)
        return form_taken_by(layers[self._reading] if isinstance(layers, list | tuple) else None)

    @property
    def _needs_each_column(self) -> bool:  # type: ignore[override]
        return any(layer._needs_each_column for layer in self._readers)

    def _unfitted_copy(self) -> Layer:
        """Unlike a clone, it keeps those of its layers that are fitted."""
        return cast(Layer, super()._unfitted_copy().set_params(layers=self.layers))

    def _redrawn(self, turn: int) -> Layer:
        own = self.layers_
        return type(self)(
            [one if one.__sklearn_is_fitted__() else one._redrawn(turn) for one in own]
        )

    def _background_rows(self) -> FloatArray:
        return self._of_own_form._background_rows()

    @property
    def _of_own_form(self) -> Layer:
        return next(layer for layer in self.layers_ if layer._form is self._form)

    def _prepare(self) -> None:
        self.__dict__.pop("layers_", None)
        super()._prepare()
        seeds: list[Any] = [None] * len(self.layers)
        if self.random_state is not None:
            first = seed_from(self.random_state)
            seeds = [first, *np.random.SeedSequence(first).generate_state(len(seeds) - 1).tolist()]
        self.layers_ = list(map(layer_from, self.layers, seeds))
        self._check_forms()

    @property
    def _will_see_targets(self) -> bool:
        return any(layer._will_see_targets for layer in vars(self).get("layers_", ()))

    _uses_targets = _will_see_targets

    @property
    def _is_settled(self) -> bool:
        return all(layer._is_settled for layer in self.layers_)

    @property
    def _wants_large_sample(self) -> bool:
        return any(layer._wants_large_sample for layer in self.layers_)

    def _takes_for_classes(self, y: Any) -> bool:
        return all(layer._takes_for_classes(y) for layer in self.layers_)

    def _check_columns(self, summary: Summary) -> None:
        for layer, seen in self._summaries(summary):
            layer._check_columns(seen)

    def _check_rows(self, summary: Summary, earlier_rows: int = 0) -> None:
        for layer, seen in self._summaries(summary):
            layer._check_rows(seen, earlier_rows)

    def _check_more_rows(self, source: Source) -> None:
        for layer in self._readers:
            layer._check_more_rows(source)

    @property
    def _readings(self) -> Sequence[Reading] | None:
        return next(filter(None, (layer._readings for layer in self._readers)), None)

    def _check_new_rows(self, X: Table) -> None:
        if self._reads_cells_as_numbers:
            peaks = [np.abs(column).max() for column in X.cell_columns]
            _require_numbers(np.array(peaks), X.names)
        for layer in self._readers:
            layer._check_new_rows(X)

    @property
    def _reads_cells_as_numbers(self) -> bool:
        return self._form is CELLS and any(layer._form is NUMBERS for layer in self._readers)

    def _summaries(self, summary: Summary) -> list[tuple[Layer, Summary]]:
        """Each layer with the summary that it would have had alone."""
        columns = dict(summary.columns)
        if self._reads_cells_as_numbers:
            ends = summary.statistics.minimum, summary.statistics.maximum
            names = columns.get("feature_names_in_", range(summary.inputs))
            _require_numbers(np.abs(ends).max(axis=0), names)
        if self._form is not NUMBERS:
            kinds = enumerate(columns.get(CELLS.attribute, ()))
            times = [k for k, kind in kinds if kind & (Kinds.DATES | Kinds.DURATIONS)]
            del columns[self._form.attribute]
            columns.pop("_column_readings", None)
            columns[NUMBERS.attribute] = times
        numbers = replace(summary, columns=columns)
        return [(layer, numbers if layer._form is NUMBERS else summary) for layer in self._readers]

    def _text_inputs(self) -> TextInputs | None:
        texts = [layer._text_inputs() for layer in self._readers]
        coded = [text if text and text.columns else None for text in texts]
        if any(text != coded[0] for text in coded):
            raise ValueError(
                "These layers read the columns of text differently, so they have no common export. "
                "Give numbers as numbers, or export a model with one table layer."
            )
        return next(filter(None, texts), None)

    def _exported_rows(self, X: Table) -> Iterator[FloatArray]:
        return self._of_own_form._exported_rows(X)

    @property
    def _n_weights(self) -> float:
        return sum(layer._n_weights for layer in self.layers_)


def _require_numbers(peaks: FloatArray, names: Any) -> None:
    """Text and missing cells stand as huge numbers or NaN, which only a table layer understands."""
    if (others := np.flatnonzero(~(peaks < core.FIRST_TEXT_CELL))).size:
        raise ValueError(
            f"Column {names[others[0]]!r} of X has text, infinite or missing cells, which a "
            "RandomLayer cannot take even beside a table layer. Leave the RandomLayer out, or "
            "encode and impute that column."
        )
