"""The interface of the extension module."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from randnet._core import rivals as rivals
from randnet._core import study as study

_Floats: TypeAlias = NDArray[np.float64]
_Indices: TypeAlias = NDArray[np.intp]

eigen_version: str

class InstructionSet:
    name: str
    title: str
    has_fast_int16: bool
    has_fast_int8: bool

def usable_instruction_sets() -> list[InstructionSet]: ...
def instruction_set() -> InstructionSet: ...
def use_instruction_set(name: str, /) -> bool: ...
def default_threads() -> int: ...

class Context:
    def __init__(
        self,
        threads: int,
        report: Callable[[str, int, int], None] | None = None,
        allow_blas_threads: Callable[[bool], None] | None = None,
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
    def __init__(self, inputs: Rows, targets: Rows, weights: Rows | None = None) -> None: ...
    inputs: Rows
    targets: Rows
    weights: Rows | None
    def __len__(self) -> int: ...
    def select(self, rows: _Indices, /) -> Dataset: ...
    def keys(self, context: Context, first: int, count: int, /) -> NDArray[np.uint64]: ...

class ColumnStatistics:
    weight: float
    mean: _Floats
    squares: _Floats
    minimum: _Floats
    maximum: _Floats

def column_statistics(
    context: Context, rows: Rows, weights: Rows | None = None
) -> ColumnStatistics: ...

class Draw:
    def __init__(
        self, seed: int, inputs: int, units: int, scale: float, image: tuple[int, int] | None = None
    ) -> None: ...
    def independent(self, context: Context, distribution: str, /) -> _Floats: ...
    def orthogonal(self, context: Context, /) -> _Floats: ...
    def hadamard(self) -> _Floats: ...
    def bias(self, activation: str, spread: float, /) -> _Floats: ...
    def pairs(
        self, context: Context, rows: _Floats, groups: Sequence[int], /
    ) -> tuple[_Floats, _Floats]: ...

class Layer:
    def __init__(
        self,
        offset: _Floats,
        scale: _Floats,
        weights: _Floats,
        signs: _Floats,
        bias: _Floats,
        activation: str,
        direct_link: bool,
    ) -> None: ...
    offset: _Floats
    scale: _Floats
    weights: _Floats
    signs: _Floats
    bias: _Floats
    activation: str
    direct_link: bool
    width: int
    def dense_weights(self) -> _Floats: ...

class Features:
    def __init__(self, source: Layer | int, precision: str) -> None: ...
    layer: Layer | None
    width: int
    precision: str
    def transform(self, context: Context, x: Rows, /) -> _Floats: ...
    def transform_single(self, context: Context, x: Rows, /) -> NDArray[np.float32]: ...

class Moments:
    def __init__(self, arrays: dict[str, Any], /) -> None: ...
    def to_arrays(self) -> dict[str, Any]: ...
    weight: float
    rounding: float
    width: int
    outputs: int
    held_rows: int | None

def accumulate(context: Context, features: Features, data: Dataset, /) -> Moments: ...
def accumulate_to_add(
    context: Context, features: Features, data: Dataset, other: Moments, /
) -> Moments: ...
def accumulate_to_subtract(
    context: Context, features: Features, data: Dataset, other: Moments, /
) -> Moments: ...
def as_sums(context: Context, moments: Moments, /) -> Moments: ...
def add(context: Context, a: Moments, b: Moments, /) -> Moments: ...
def subtract(context: Context, total: Moments, part: Moments, /) -> Moments: ...
def rearrange_outputs(moments: Moments, sources: Sequence[int], /) -> Moments: ...

class SolverOptions:
    def __init__(
        self,
        penalty: str,
        method: str,
        fit_intercept: bool,
        mu: float | None,
        tolerance: float,
        max_iterations: int,
    ) -> None: ...

class Selection:
    def __init__(
        self,
        rule: str,
        candidates: Sequence[float],
        radius: float,
        rank: int | None,
        validation: str,
        splits: Sequence[tuple[_Indices | None, _Indices]],
        calibrate: str,
    ) -> None: ...

class Solution:
    weights: _Floats
    alpha: float
    rank_limit: int
    gaps: list[float]
    route: str
    gap: float

class Fit:
    solution: Solution
    intercept: _Floats
    alpha_max: float
    found_corner: bool
    imbalance: float
    rounding_matters: bool
    path: _Floats
    slopes: _Floats
    offsets: _Floats

def fit_readout(
    context: Context,
    moments: Moments,
    features: Features,
    held_out: Dataset,
    emphasis: _Floats | None,
    all_rows: Dataset | None,
    options: SolverOptions,
    selection: Selection,
    start: _Floats | None,
    /,
) -> Fit: ...
def factorize(
    context: Context, weights: _Floats, rank_limit: int, /
) -> tuple[_Floats, _Floats, _Floats]: ...
def predict(
    context: Context,
    features: Features,
    x: Rows,
    left: _Floats,
    right: _Floats,
    intercept: _Floats,
    /,
) -> _Floats: ...
