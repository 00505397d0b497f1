"""The interface of the extension module."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from randnet._core import equations as equations
from randnet._core import forecast as forecast
from randnet._core import rivals as rivals
from randnet._core import study as study

_Floats: TypeAlias = NDArray[np.float64]
_Singles: TypeAlias = NDArray[np.float32]
_Indices: TypeAlias = NDArray[np.intp]

ACTIVATIONS: tuple[str, ...]
NORMAL_TAIL: tuple[float, float, list[float]]  # see cpp/kernels/normal_tail.hpp
PRECISIONS: tuple[str, ...]  # finest first
STEPS: list[str]
MOST_GROUPED_WEIGHTS: int
LARGEST_VALUE: float
MISSING_CELL: float
FIRST_TEXT_CELL: float
CUSP_WIDTH: float
TREND_DEVIATION: float
SHORTEST_SERIES: int
LONGEST_SERIES: int
LARGEST_LEVEL: float
SMALLEST_IMAGE: int
MOST_IMAGE_CHANNELS: int
IMAGE_UNITS: int
CURVE_RATE: float
FADED_OUT: float
TABLE_PARTS: int
TEXT_FOLDS: int
eigen_version: str

class InstructionSet:
    name: str
    title: str

class OpenMpLimits:
    threads: int
    cores: int

class BlasTraits:
    keeps_threads: bool
    has_matrix_unit: bool

blas_traits: BlasTraits
compiler: str

def usable_instruction_sets() -> list[InstructionSet]: ...
def instruction_set() -> InstructionSet: ...
def use_instruction_set(name: str, /) -> bool: ...
def has_fast_int16() -> bool: ...
def has_fast_int8() -> bool: ...
def openmp_limits() -> OpenMpLimits | None: ...
def abandon_other_threads() -> None: ...
def reset_after_fork() -> None: ...

class Context:
    def __init__(
        self,
        threads: int,
        report: Callable[[str, int, int], None] | None = None,
        allow_blas_threads: Callable[[bool], None] | None = None,
        account: Callable[[list[float]], None] | None = None,
    ) -> None: ...
    threads: int

class Rows:
    def __init__(self, matrix: Any, role: str = "X") -> None: ...
    @staticmethod
    def labels(codes: NDArray[Any], classes: int, /) -> Rows: ...
    shape: tuple[int, int]
    def repeats_entries(self) -> bool: ...
    def read(self) -> _Floats: ...

class Dataset:
    def __init__(
        self, inputs: Rows, targets: Rows, weights: Rows | None = None, missing: Rows | None = None
    ) -> None: ...
    inputs: Rows
    targets: Rows
    def __len__(self) -> int: ...
    def with_thinned_columns(self) -> Dataset: ...
    def select(self, rows: _Indices, /) -> Dataset: ...

class ColumnStatistics:
    def __init__(self, weight: float, /, *mean_squares_minimum_maximum: _Floats) -> None: ...
    weight: float
    mean: _Floats
    minimum: _Floats
    maximum: _Floats
    def matches(self, other: ColumnStatistics, /) -> bool: ...
    def __add__(self, other: ColumnStatistics, /) -> ColumnStatistics: ...

def fade(weights: _Floats, half_life: float, /) -> tuple[_Floats, float]: ...
def class_totals(labels: Rows, weights: _Floats | None, /) -> _Floats: ...
def row_keys(data: Dataset, /) -> NDArray[np.uint64]: ...
def checked_statistics(context: Context, data: Dataset, /) -> ColumnStatistics: ...
def column_statistics(
    context: Context, rows: Rows, weights: Rows | None = None
) -> ColumnStatistics: ...

class SampleIndex:
    @overload
    def __init__(self, strata: int, /) -> None: ...
    @overload
    def __init__(
        self,
        keys: NDArray[np.uint64],
        strata: Sequence[int],
        weights: _Floats,
        limit: int,
        own_limits: Sequence[int],
        sure_weight: float | None = None,
        /,
    ) -> None: ...
    keys: NDArray[np.uint64]
    weights: _Floats
    rows: _Indices
    limit: int
    own_limits: list[int]
    is_complete: bool
    def distinct_among(self, rows: int, /) -> float: ...
    sure_weight: float | None
    def faded(self, factor: float, least: float, /) -> SampleIndex: ...
    def rearranged(self, sources: Sequence[int], /) -> SampleIndex: ...

def strata_of(targets: Rows, /) -> list[int]: ...
def draw_sample(
    context: Context, data: Dataset, like: SampleIndex, most: int | None, /
) -> SampleIndex: ...
def sample_by_keys(
    keys: NDArray[np.uint64], data: Dataset, like: SampleIndex, most: int, /
) -> SampleIndex: ...
def add_samples(a: SampleIndex, b: SampleIndex, most: int, /) -> SampleIndex: ...
def rows_for_pairs(sample: Dataset, turn: int, /) -> list[int]: ...
def automatic_units(distinct_rows: float, inputs: int, /) -> int: ...
def is_too_large_to_store(inputs: int, units: int, /) -> bool: ...
def suspect_columns(inputs: ColumnStatistics, /) -> list[int]: ...
def bytes_to_draw(draw: str, inputs: int, units: int, sampled_rows: int, /) -> float: ...
def draw_random_layer(
    context: Context,
    layer: object,
    weights: str | _Floats,
    units: int,
    seed: int,
    turn: int,
    inputs: ColumnStatistics,
    sample: Dataset | None,
    /,
) -> tuple[FeatureMap, float, str | None, float, _Floats]: ...
def scaled_length(inputs: ColumnStatistics, offset: _Floats, scale: _Floats, /) -> float: ...
def hadamard_weights(signs: _Floats, inputs: int, units: int, /) -> _Floats: ...
def cells_of_objects(
    objects: list[Any], other: Callable[[Any], tuple[float, int]], /
) -> tuple[_Floats, int]: ...
def table_units(wanted: int, sampled_rows: int, outputs: int, /) -> int: ...
def bytes_to_draw_table(kinds: Sequence[int], units: int, sampled_rows: int, /) -> float: ...
def draw_table_layer(
    context: Context,
    seed: int,
    turn: int,
    units: int,
    may_narrow: bool,
    kinds: Sequence[int],
    rows: int,
    sample: SampleIndex,
    data: Dataset,
    sum_all: Callable[[LevelQuery], list[_Floats]],
    /,
) -> FeatureMap: ...

class LevelQuery: ...

def sum_levels(context: Context, data: Dataset, query: LevelQuery, /) -> list[_Floats]: ...
def add_level_sums(a: _Floats, b: _Floats, /) -> _Floats: ...
def fit_text_model(
    context: Context, texts: list[str], places: list[int], data: Dataset, /
) -> tuple[NDArray[np.uint32], _Singles, _Singles, int] | None: ...
def text_coordinates(
    context: Context,
    texts: list[str],
    terms: NDArray[np.uint32],
    rarities: _Singles,
    weights: _Singles,
    scores: int,
    /,
) -> _Singles: ...
def series_units(cases: int, /) -> int: ...
def draw_series_layer(
    context: Context, seed: int, units: int, channels: int, length: int, sample: Rows, /
) -> FeatureMap: ...
def draw_image_layer(
    context: Context, seed: int, units: int, height: int, width: int, channels: int, sample: Rows, /
) -> FeatureMap: ...

class FeatureMap:
    def __init__(self, kind: str, parts: dict[str, Any]) -> None: ...
    kind: str
    parts: dict[str, Any]
    inputs: int
    width: int
    multiply_adds: float
    is_identity: bool
    calls_host: bool
    blocks: list[tuple[str, int, int]]
    def takes(self, columns: int, /) -> bool: ...
    def sensitivities(self, context: Context, readout: _Floats, columns: _Floats, /) -> _Floats: ...

class Composite(FeatureMap):
    members: list[FeatureMap]

class SideBySide(Composite):
    def __init__(self, members: Sequence[FeatureMap], /) -> None: ...

class Chain(Composite):
    def __init__(self, members: Sequence[FeatureMap], /) -> None: ...

class Features:
    def __init__(self, map: FeatureMap, precision: str, steps: str = ...) -> None: ...
    map: FeatureMap
    multiply_adds: float
    width: int
    precision: str
    steps: str
    def for_moments(self) -> Features: ...
    def transform(self, context: Context, x: Rows, /) -> _Floats: ...
    def transform_single(self, context: Context, x: Rows, /) -> NDArray[np.float32]: ...

def herded_rows(
    context: Context, features: Features, x: Rows, weights: _Floats, count: int, /
) -> list[int]: ...

class Moments:
    def __init__(self, arrays: dict[str, Any], /) -> None: ...
    def to_arrays(self) -> dict[str, Any]: ...
    weight: float
    width: int
    held_rows: int | None

def accumulate(context: Context, features: Features, data: Dataset, /) -> Moments: ...
def accumulate_to_add(
    context: Context, features: Features, data: Dataset, other: Moments, /
) -> Moments: ...
def hold_rows(features: _Floats, targets: _Floats, weights: _Floats, keys: Any, /) -> Moments: ...
def faded(context: Context, moments: Moments, factor: float, least: float, /) -> Moments: ...
def add(context: Context, a: Moments, b: Moments, /) -> Moments: ...
def rearrange_outputs(moments: Moments, sources: Sequence[int], /) -> Moments: ...
def add_learned(
    context: Context, a: Moments, of_a: Features, b: Moments, of_b: Features, /
) -> tuple[Moments, Features]: ...
def subtract_learned(
    context: Context,
    features: Features,
    moments: Moments,
    held: tuple[int, _Floats],
    sample: SampleIndex | None,
    sampled_rows: Dataset | None,
    incomplete: SampleIndex | None,
    class_names: Sequence[str],
    targets_have_units: bool,
    data: Dataset,
    taken: _Floats,
    /,
) -> tuple[Moments, int, _Floats, SampleIndex | None, SampleIndex | None, bool]: ...

LARGEST_LOG_MEAN: float

class LossQuery: ...

class LossSums:
    def __add__(self, other: LossSums, /) -> LossSums: ...

def loss_sums(
    context: Context, features: Features, data: Dataset, origin: _Floats, query: LossQuery, /
) -> LossSums: ...

class Thresholds:
    most_kept_bytes: float

class Request:
    def __init__(self, settings: object, thresholds: Thresholds, /) -> None: ...
    validates: bool
    thresholds: Thresholds
    fits_residual_scale: bool
    def keeping(
        self, alphas: _Floats, rank: int, block_scales: _Floats, has_discriminant: bool, /
    ) -> Request: ...

class Shape:
    def __init__(self, rows: int, width: int, outputs: int, incomplete_rows: int, /) -> None: ...
    width: int
    incomplete_rows: int
    gram_size: int

def require_feasible(request: Request, shape: Shape, /) -> None: ...
def bytes_to_fit(request: Request, shape: Shape, splits: int, /) -> float: ...
def bytes_to_mask(request: Request, shape: Shape, splits: int, /) -> float: ...
def bytes_to_add(shape: Shape, /) -> float: ...

class RowFacts:
    def __init__(
        self,
        inputs: ColumnStatistics,
        distinct_weights: int,
        distinct_rows: float,
        is_fading: bool,
        is_stream: bool,
        /,
    ) -> None: ...

def precisions_to_try(
    request: Request, shape: Shape, map: FeatureMap, facts: RowFacts, /
) -> tuple[list[str], str]: ...
def outgrows_float64(request: Request, before: Shape, after: Shape, map: FeatureMap, /) -> bool: ...
def faster_for_stream(
    request: Request, shape: Shape, map: FeatureMap, facts: RowFacts, /
) -> Features | None: ...
def are_overlapping_windows(rows: Rows, /) -> bool: ...

class TrainingData:
    def __init__(
        self,
        map: FeatureMap,
        rows: int,
        outputs: int,
        weight: float,
        held_rows: int | None,
        class_weights: _Floats,
        sample: SampleIndex | None,
        sampled_rows: Dataset | None,
        all_rows: Dataset | None,
        splits: Sequence[tuple[_Indices | None, _Indices]],
        incomplete_rows: Dataset | None,
        /,
    ) -> None: ...

class Plan:
    def __init__(
        self, context: Context, request: Request, data: TrainingData, precisions: list[str], /
    ) -> None: ...

class Solution:
    alphas: _Floats
    rank_limit: int
    duality_gaps: list[float]
    duality_gap: float

class Diagnostics:
    lacks_corner: bool
    rounding_matters: bool
    is_zero: bool
    is_unscored: bool
    is_at_peak: bool
    imbalance: float | None
    has_few_sampled_rows: bool
    class_not_held_out: int | None

class Fit:
    solution: Solution
    block_scales: _Floats
    discriminant: _Floats
    judged_discriminant: _Floats
    offsets: _Floats
    widths: _Floats
    precision: str
    diagnostics: Diagnostics
    needs_more_digits: bool
    next_precision: str | None
    def parts(self) -> dict[str, Any]: ...

def conformal_quantile(quantiles: _Floats, rows: float, coverage: float, /) -> float | None: ...
def factorize(context: Context, weights: _Floats, rank: int, /) -> tuple[_Floats, _Floats]: ...
def fit_readout(
    context: Context,
    plan: Plan,
    data: TrainingData,
    features: Features,
    moments: Moments,
    start: _Floats | None,
    scorer: Callable[..., list[float]] | None,
    passes: Callable[[Features, _Floats, LossQuery], LossSums] | None = None,
    /,
) -> Fit: ...
def predict(
    context: Context,
    features: Features,
    x: Rows,
    left: _Floats,
    right: _Floats,
    intercept: _Floats,
    /,
) -> _Floats: ...
def calibrate_mean(context: Context, fits: list[Fit], /) -> tuple[Any, bool, Any] | None: ...
def factorize_if_smaller(
    context: Context, weights: _Floats, rank: int, /
) -> tuple[_Floats, _Floats, _Floats]: ...
def scores_of_walks(
    context: Context,
    features: Features,
    x: Rows,
    background: _Floats,
    orders: _Indices,
    sources: Sequence[int],
    weights: _Floats,
    intercept: _Floats,
    /,
) -> _Floats: ...
