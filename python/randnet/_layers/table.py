"""The table layer: kernel units and rules, drawn where the targets say that they matter."""

import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from randnet._data.batch import Batch
from randnet._data.cells import Cells, Texts, check_kinds, kinds_for_layer
from randnet._data.inputs import CELLS, FloatArray, Table
from randnet._data.sample import Sample
from randnet._data.source import Source, Summary
from randnet._graph.operations import Operation
from randnet._layers import table_operations
from randnet._layers.layer import UNITS, Layer, herded
from randnet._layers.table_columns import (
    FEWEST_TO_JUDGE,
    UsedColumns,
    unknown_shares,
    warn_beyond_trends,
)
from randnet._layers.table_operations import TextInputs
from randnet._runtime import core, warn
from randnet._runtime.memory import require_memory
from randnet._runtime.parameters import (
    COUNT,
    SEED,
    RandomSource,
    parameter,
    seed_from,
    takes_parameters,
)
from randnet._state.kinds import TEXTS, array, integer
from randnet._state.sections import Section

# Whole numbers with more values than this are counts, prices or ages far more often than classes.
_MOST_NUMBERED_CLASSES = 32
# A layer that was drawn from few rows is a poor one for a stream that grows many times longer.
_FEW_ROWS, _OUTGROWN = 2000, 10


@takes_parameters
class TableLayer(Layer):
    """A hidden layer for a table as it is: numbers, text, categories, dates and missing cells.

    Each column becomes a few coordinates. Two thirds of the units are kernels around sampled rows,
    under a learned metric, and the rest are rules from small randomised trees. It is drawn from at
    most about 65,000 rows, and never sees the targets of one row in five.

    Give it to a model as `layer="table"`. The model then chooses alpha and calibrates on those
    rows alone, which a later step of a Pipeline cannot do.

    Parameters
    ----------
    n_hidden : int or "auto", default="auto"
        The most hidden units. "auto" is about 1,800, and up to twice that with many outputs. A
        small table has fewer, since each kernel needs a row of its own, and so has a noisy one.
    random_state : int, RandomState or Generator, default=None
        Seeds the layer. None takes fresh entropy, and leaves NumPy's global state alone.

    Attributes
    ----------
    n_hidden_ : int
        The number of hidden units.
    columns_ : dict
        For each column's name, or else its position, what it was read as and whether it is used.
        It prints as a table.

    Examples
    --------
    >>> from randnet import TableLayer
    >>> rows = [["red", 1.5], ["blue", None], ["red", 3.0], ["green", 2.0]]
    >>> TableLayer(random_state=0).fit(rows, [0, 1, 0, 1]).transform([["pink", 2.5]]).shape
    (1, 4)
    """

    n_hidden: int | str = parameter(COUNT, default="auto", kw_only=False)
    random_state: RandomSource = parameter(SEED, default=None)

    _maps = ("table",)
    _form = CELLS
    _uses_targets = _learns_from_sample = True
    _stored: ClassVar = {
        "_texts": TEXTS.at(UNITS),
        "_rows": integer(1, 2**31 - 1).at(UNITS),
        # For each column, the share of the sampled rows whose level the layer does not know.
        "_unknown_shares": array("inputs").optional().at(UNITS),
        "_background": array(None, None).optional().at(UNITS),
    }

    def _restored(self, section: Section) -> None:
        rows = self._background
        fits = rows is None or (len(rows) > 0 and rows.shape[1] == self._map.inputs)
        section.require(fits, "units/background", "does not match the columns")

    def _background_rows(self) -> FloatArray:
        return super()._background_rows() if self._background is None else self._background

    @property
    def columns_(self) -> dict[Any, str]:
        return self._used.report()

    @property
    def _used(self) -> UsedColumns:
        fitted = self._fitted_map
        names = getattr(self, "feature_names_in_", range(self.n_features_in_))
        return UsedColumns(fitted, list(names), self._column_readings, self._unknown_shares)

    def _takes_for_classes(self, y: Any) -> bool:
        if not super()._takes_for_classes(y):
            return False
        values = np.asarray(y)
        return values.dtype.kind not in "iuf" or len(np.unique(values)) <= _MOST_NUMBERED_CLASSES

    def _planned_width(self, summary: Summary, sample: Sample | None) -> int:
        assert sample is not None
        wanted = 0 if self.n_hidden == "auto" else int(self.n_hidden)
        return core.table_units(wanted, len(sample.X), summary.targets.outputs)

    def _draw(
        self, context: core.Context, summary: Summary, sample: Sample | None
    ) -> core.FeatureMap:
        assert sample is not None
        units, readings = self._planned_width(summary, sample), summary.columns["_column_readings"]
        kinds = kinds_for_layer(summary.columns["_column_kinds"], readings)
        require_memory(
            core.bytes_to_draw_table(kinds, units, len(sample.X)),
            f"A table layer of {units:,} units on {summary.inputs:,} columns",
            "Lower n_hidden, or use fewer columns.",
        )

        def sum_levels(query: core.LevelQuery) -> Any:
            return sample.source.summed(context, _level_sums, _add_levels, sample.as_drawn, query)

        options = seed_from(self.random_state), sample.turn, units, self.n_hidden == "auto", kinds
        drawn = core.draw_table_layer(
            context, *options, summary.rows, sample.index, sample.dataset(), sum_levels
        )
        self._rows = summary.rows
        self._unknown_shares = unknown_shares(drawn, sample.X[:, : summary.inputs])
        names = list(summary.columns.get("feature_names_in_", range(summary.inputs)))
        used = UsedColumns(drawn, names, readings, self._unknown_shares)
        used.warn_of_unused()
        cells, texts = used.spelled_cells(sample.X), sample.texts
        if not sample.index.is_complete and (cells >= core.FIRST_TEXT_CELL).any():
            texts = sample.source.summed(context, _texts_of, operator.or_, cells)
        self._texts = sorted({text for text, _ in _among(texts, cells)})
        self._background = used.blanked(herded(context, drawn, sample.X, sample.index.weights))
        return drawn

    def _check_rows(self, summary: Summary, earlier_rows: int = 0) -> None:
        names = summary.columns.get("feature_names_in_", range(summary.inputs))
        check_kinds(names, self._column_kinds, summary.columns["_column_kinds"])
        if summary.columns["_column_readings"] != self._column_readings:
            raise ValueError(
                "These table layers read the columns in different ways; compare their columns_. "
                "Fit them on the same table."
            )
        rows = earlier_rows + summary.rows
        if self._rows < _FEW_ROWS and earlier_rows <= max(_OUTGROWN * self._rows, _FEW_ROWS) < rows:
            warn(
                f"The table layer was drawn from only {self._rows:,} rows, and now serves "
                f"{rows:,}. Begin with a larger batch, or fit a TableLayer on more rows and pass "
                "it as layer=."
            )

    def _check_more_rows(self, source: Source) -> None:
        if isinstance(source, Batch):
            self._used.warn_of_unlearned(source.X)

    def _check_new_rows(self, X: Cells) -> None:
        if len(X) >= FEWEST_TO_JUDGE:
            self._used.warn_of_unknown_levels(X)
        if self._map.blocks[-1][0] == "trends":
            warn_beyond_trends(self._map, X)

    def _text_inputs(self) -> TextInputs:
        self._used.require_exportable()
        columns = self._column_kinds, self._column_readings
        return table_operations.text_inputs(self._map.parts, *columns, self._texts)

    def _operations(self, inputs: Operation) -> Operation:
        return table_operations.describe(self._map.parts, inputs, self._text_inputs())


def _level_sums(
    context: core.Context,
    batch: Batch,
    as_drawn: Callable[[Table], Table] | None,
    query: core.LevelQuery,
) -> list[FloatArray]:
    batch = replace(batch, y=as_drawn(batch.y)) if as_drawn else batch
    return core.sum_levels(context, batch.complete_rows(), query)


def _add_levels(a: list[FloatArray], b: list[FloatArray]) -> list[FloatArray]:
    return list(map(core.add_level_sums, a, b))


def _among(texts: Texts, cells: FloatArray) -> Texts:
    wanted = set(cells.tolist())
    return frozenset(pair for pair in texts if pair[1] in wanted)


def _texts_of(context: core.Context, batch: Batch, cells: FloatArray) -> Texts:
    return _among(batch.X.texts(batch.positions(np.arange(batch.summary.rows))), cells)
