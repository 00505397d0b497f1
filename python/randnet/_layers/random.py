"""The plain layer: a random projection and an activation."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import special
from sklearn.utils.validation import check_array

from randnet._data.inputs import FloatArray, Table
from randnet._data.sample import Sample
from randnet._data.source import Summary
from randnet._graph.operations import Operation
from randnet._layers.callables import check_row_by_row, features_of, name_of
from randnet._layers.layer import UNITS, Axes, Layer, background_size
from randnet._runtime import core, warn
from randnet._runtime.memory import require_memory
from randnet._runtime.parameters import (
    BOOLEAN,
    COUNT,
    POSITIVE,
    SEED,
    Kind,
    RandomSource,
    parameter,
    seed_from,
    takes_parameters,
)
from randnet._state.kinds import SIZE, array, choice
from randnet._state.sections import Section

_INDEPENDENT = ("gaussian", "uniform", "sparse")
_MATRIX = Kind("a 2-D array", lambda value: np.ndim(value) == 2)
_VECTOR = Kind("a 1-D array", lambda value: np.ndim(value) == 1)
_FUNCTION = Kind("a function", lambda value: callable(value) and not isinstance(value, type))
_SHAPE = Kind(
    "a (height, width) pair",
    lambda value: np.shape(value) == (2,) and all(COUNT.accepts(side) for side in value),
)
_DRAWS = (*_INDEPENDENT, "orthogonal", "hadamard", "pairs")
_SCALINGS = ("standard", "global", "mixed", "minmax", None)
# Rows this many times longer than those that fixed the scaling saturate most units.
_FAR_OUT_OF_SCALE = 5


def _map_part(name: str) -> Any:
    """A read-only attribute of a layer, for one of the parts of its map."""
    return property(lambda layer: layer._fitted_map.parts[name])


@takes_parameters
class RandomParameters:
    """Of RandomLayer, and of the estimators that draw one.

    n_hidden : int or "auto", default="auto"
        The number of hidden units. "auto" is from 512 to 4,096, by the numbers of distinct rows
        and of inputs.
    activation : str or callable, default="tanh"
        The hidden units' function: "tanh", "sigmoid", "relu", "sin", "hardlim" (0 below zero, else
        1), "radbas" (exp(-z^2)), "tribas" (max(1 - |z|, 0)), "softplus" or "gelu". A callable maps
        a float64 array of rows x units to one of that shape; it is pickled, but not saved or
        exported.
    weights : str or array of shape (n_features, n_hidden), default="gaussian"
        How the hidden weights are drawn: "gaussian", "uniform", "sparse" (ternary), "orthogonal",
        "hadamard" (orthogonal, and much faster with many inputs) or "pairs" (from the differences
        of training rows with different targets). An array is used as it is.
    weight_scale : float or "auto", default="auto"
        Multiplies the weights. "auto" is about 1 / sqrt(n_features); larger values fit finer
        detail. For "pairs" it is a unit's input at either row of its pair.
    bias : bool or array of shape (n_hidden,), default=True
        Whether the units have biases. Without them, tanh can fit only odd functions. An array is
        used as it is.
    input_scaling : {"auto", "standard", "global", "mixed", "minmax"} or None, default="auto"
        "standard" standardises each column. "global" centres the columns and gives them one scale,
        which suits pixels. "mixed" does that for the columns that share a range, if most do, and
        standardises the rest. "minmax" maps each column to -1..1. "auto" is "mixed", reported under
        the simpler name where it comes to the same; it also leaves out cells far beyond the rest.
    direct_link : bool, default=False
        Whether the scaled inputs are appended to the hidden units.
    image_shape : (int, int), default=None
        The height and width of the images in X's rows. Confines each unit to a random patch.
    random_state : int, RandomState or Generator, default=None
        Seeds the layer. None takes fresh entropy, and leaves NumPy's global state alone.
    """

    n_hidden: int | str = parameter(COUNT, default="auto", kw_only=False)
    activation: str | Callable[[FloatArray], ArrayLike] = parameter(
        *core.ACTIVATIONS, _FUNCTION, default="tanh"
    )
    weights: str | ArrayLike = parameter(*_DRAWS, _MATRIX, default="gaussian")
    weight_scale: float | str = parameter(POSITIVE, default="auto")
    bias: bool | ArrayLike = parameter(BOOLEAN, _VECTOR, default=True)
    input_scaling: str | None = parameter(*_SCALINGS, default="auto")
    direct_link: bool = parameter(BOOLEAN, default=False)
    image_shape: tuple[int, int] | None = parameter(_SHAPE, default=None)
    random_state: RandomSource = parameter(SEED, default=None)


class RandomLayer(RandomParameters, Layer):
    """A random hidden layer that is never trained.

    `transform(X)` is `activation((X - input_offset_) * input_scale_ @ weights_ + bias_)`. In the
    independent draws and "pairs", a unit depends only on the seed, the data and its position, so a
    wider layer begins with the narrower one.

    Parameters
    ----------
    {RandomParameters}

    Attributes
    ----------
    weights_ : ndarray of shape (n_features, n_hidden)
        The hidden weights, read-only like the three below.
    bias_ : ndarray of shape (n_hidden,)
        The hidden biases.
    input_offset_, input_scale_ : ndarray of shape (n_features,)
        What is subtracted from each column, and what it is then multiplied by.
    n_hidden_, weight_scale_, input_scaling_
        The settings, with "auto" resolved.

    Examples
    --------
    >>> from randnet import RandomLayer
    >>> RandomLayer(n_hidden=5, random_state=0).fit_transform([[0, 1], [2, 3], [4, 4]]).shape
    (3, 5)
    """

    _maps = ("dense", "hadamard")
    _stored: ClassVar = {
        "weight_scale_": SIZE.at(UNITS),
        "input_scaling_": choice(*_SCALINGS).at(UNITS),
        "_row_length": SIZE.at(UNITS),
        "_spread": array(2, None).optional().at(UNITS),
    }
    # The inputs' means and deviations, under their stored name. A layer from before 0.3 has none.
    _spread: FloatArray | None = None

    bias_: FloatArray = _map_part("bias")
    input_offset_: FloatArray = _map_part("offset")
    input_scale_: FloatArray = _map_part("scale")

    @property
    def weights_(self) -> FloatArray:
        parts = self._fitted_map.parts
        if "weights" in parts:
            return np.asarray(parts["weights"])
        weights = core.hadamard_weights(parts["signs"], self._map.inputs, self.n_hidden_)
        weights.flags.writeable = False
        return weights

    @property
    def n_hidden_(self) -> int:
        return len(self.bias_)

    @property
    def _draw_name(self) -> str:
        return self.weights if isinstance(self.weights, str) else "given"

    @property
    def _uses_targets(self) -> bool:
        return self._draw_name == "pairs"

    @property
    def _draws_bias(self) -> bool:
        return np.ndim(self.bias) == 0 and bool(self.bias)

    def _operations(self, inputs: Operation) -> Operation:
        parts = self._map.parts
        if callable(parts["activation"]):
            raise ValueError(
                f"The activation {name_of(parts['activation'])} is Python code, so it cannot be "
                "exported or run on a device. Use an activation that has a name here."
            )
        scaled = inputs.rescaled(self.input_offset_, self.input_scale_)
        units = scaled.projected(self.weights_, self.bias_).activated(parts["activation"])
        return units.joined(scaled) if parts["direct_link"] else units

    def _derivatives(
        self, context: core.Context, X: Table, wanted: Sequence[Axes], readout: FloatArray
    ) -> FloatArray:
        activation = self._map.parts["activation"]
        if callable(activation) or not core.equations.is_smooth(activation):
            smooth = ", ".join(filter(core.equations.is_smooth, core.ACTIVATIONS))
            given = f"the function {name_of(activation)}" if callable(activation) else activation
            raise ValueError(f"Derivatives need a smooth activation ({smooth}), not {given}.")
        scale, (own, link) = self.input_scale_, np.split(readout, [self.n_hidden_])
        units = core.equations.SmoothUnits(
            self.input_offset_, scale, self.weights_, self.bias_, activation
        )
        found = core.equations.derivatives(context, units, core.Rows(X), wanted, own)
        found = found.reshape(len(found), len(wanted), -1)
        for k, axes in enumerate(wanted if len(link) else ()):
            found[:, k] += scale[axes[0]] * link[axes[0]] * (len(axes) == 1)
        return found

    def _input_statistics(self) -> FloatArray:
        if self._spread is not None:
            return self._spread
        scale = self.input_scale_
        return np.array([self.input_offset_, np.divide(1, scale, 0 * scale, where=scale != 0)])

    def _background_rows(self) -> FloatArray:
        """It holds no rows, so these are of independent normal columns: a Latin hypercube."""
        means, deviations = self._input_statistics()
        count = background_size(len(means))
        steps = special.ndtri((np.arange(count) + 0.5) / count)
        steps = np.repeat(steps[:, None] / steps.std(), len(means), axis=1)
        return np.asarray(means + deviations * np.random.default_rng(0).permuted(steps, axis=0))

    def _restored(self, section: Section) -> None:
        section.require(self._row_length > 0, "units/row_length", "should be positive")

    def _check_rows(self, summary: Summary, earlier_rows: int = 0) -> None:
        length = core.scaled_length(summary.statistics, self.input_offset_, self.input_scale_)
        if length > _FAR_OUT_OF_SCALE * self._row_length:
            warn(
                f"These rows are far outside the scale of the rows that fixed the hidden layer: "
                f"{length / self._row_length:.3g} times as far from their centre. Fit a "
                "RandomLayer on rows that span all the data, and pass it as layer=."
            )

    def _prepare(self) -> None:
        super()._prepare()
        if self.image_shape is not None and self._draw_name not in (*_INDEPENDENT, "pairs"):
            raise ValueError(
                "image_shape needs weights='gaussian', 'uniform', 'sparse' or 'pairs', whose "
                "units are drawn one by one."
            )

    def _needs_sample(self, summary: Summary) -> bool:
        """A sample gives the pairs, counts distinct rows, and tells outliers from heavy tails."""
        least, most = (core.automatic_units(rows, summary.inputs) for rows in (1, summary.rows))
        return (
            self._uses_targets
            or (self.n_hidden == "auto" and least < most)
            or (self.input_scaling == "auto" and bool(core.suspect_columns(summary.statistics)))
        )

    def _planned_width(self, summary: Summary, sample: Sample | None) -> int:
        return self._count_units(summary, sample) + (summary.inputs if self.direct_link else 0)

    def _count_units(self, summary: Summary, sample: Sample | None) -> int:
        inputs = summary.inputs
        if self.image_shape is not None and math.prod(self.image_shape) != inputs:
            raise ValueError(f"image_shape is {self.image_shape}, but X has {inputs} features.")
        units = self.n_hidden
        if self._draw_name == "given":
            shape = np.shape(self.weights)
            if shape[0] != inputs or units not in ("auto", shape[1]):
                raise ValueError(
                    f"weights has shape {shape}, but X has {inputs} features and n_hidden is "
                    f"{units!r}."
                )
            units = shape[1]
        if np.ndim(self.bias):
            if units not in ("auto", count := np.size(self.bias)) or not count:
                raise ValueError(f"bias has {count} entries, but n_hidden is {units!r}.")
            units = count
        if units == "auto":
            rows = sample.index.distinct_among(summary.rows) if sample else summary.rows
            return core.automatic_units(rows, inputs)
        return int(units)

    def _draw(
        self, context: core.Context, summary: Summary, sample: Sample | None
    ) -> core.FeatureMap:
        inputs, units, name = summary.inputs, self._count_units(summary, sample), self._draw_name
        is_default = name == "gaussian" and self.n_hidden == "auto" and self.image_shape is None
        if is_default and core.is_too_large_to_store(inputs, units):
            name = "hadamard"
        require_memory(
            core.bytes_to_draw(name, inputs, units, sample.X.shape[0] if sample else 0),
            f"A layer of {inputs:,} x {units:,} weights",
            "Lower n_hidden, or use weights='hadamard'.",
        )
        weights: Any = name
        if name == "given":
            weights = check_array(self.weights, dtype=np.float64, input_name="weights")
        seed, pool = seed_from(self.random_state), sample.dataset() if sample else None
        drawn = core.draw_random_layer(
            context,
            self,
            weights,
            units,
            seed,
            sample.turn if sample else 0,
            summary.statistics,
            pool,
        )
        feature_map, self.weight_scale_, self.input_scaling_, self._row_length, self._spread = drawn
        return self._with_own_parts(context, feature_map)

    def _with_own_parts(self, context: core.Context, drawn: core.FeatureMap) -> core.FeatureMap:
        """The user's biases and function, if any, in place of those that the core drew with."""
        own: dict[str, Any] = {}
        if np.ndim(self.bias):
            own["bias"] = check_array(self.bias, dtype=float, ensure_2d=False, input_name="bias")
        if callable(self.activation):
            own["activation"] = self.activation
        feature_map = core.FeatureMap(drawn.kind, drawn.parts | own) if own else drawn
        if "activation" in own:
            name = f"The activation {name_of(self.activation)}"
            features = partial(features_of, context, feature_map)
            with suppress(ValueError), np.errstate(all="ignore"):  # made-up rows may not suit it
                check_row_by_row(name, features, self._background_rows())
        return feature_map
