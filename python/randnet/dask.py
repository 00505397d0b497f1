"""Fits and predicts on Dask arrays and DataFrames, wherever their partitions are.

A fit reads the rows twice: for the statistics that fix the layer, and for the moments. A table
layer reads them up to four times more, to learn their spellings, free texts and rare levels. A loss
other than the squared error reads them again for each step of its solver. All are summed in a tree,
and the readout is solved on the client. Each task runs on one thread, since Dask gives a worker as
many tasks at once as it has threads.
"""

import copy
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
from sklearn.base import BaseEstimator

from randnet._data.batch import Batch, Reader
from randnet._data.cells import readings_for, table_of
from randnet._data.inference import Tally
from randnet._data.inputs import CELLS, TRANSFORMED, FloatArray, Table, check_weights
from randnet._data.readings import Reading
from randnet._data.sample import Sample
from randnet._data.source import Passes, Source, Sum, Summary
from randnet._data.targets import Targets, add_totals, encode_classes
from randnet._estimators.model import Model
from randnet._layers.layer import IdentityLayer, Layer
from randnet._runtime import core
from randnet._runtime.threads import computing
from randnet._training.settings import Settings
from randnet._training.training import Training

try:
    import dask.array as da
    from dask.delayed import delayed
    from dask.sizeof import sizeof

    from randnet._data.partitions import (
        CutDifferentlyError,
        Partition,
        aligned_partitions,
        blocks_of,
        sum_over,
    )
except ImportError as error:
    raise ImportError("randnet.dask needs Dask: pip install 'randnet[dask]'.") from error

__all__ = ["fit", "predict", "predict_proba"]

_Model = TypeVar("_Model", bound=Model)
_Survey = tuple[Summary, Sample | None]
_Tallies = tuple[list[Any], list[Tally]]  # with the names of the columns

_CHANGED = "X or y gave other rows when computed again. Persist them first."


def fit(model: _Model, X: Any, y: Any, sample_weight: Any = None) -> _Model:
    """Fit a model from scratch on Dask's current scheduler.

    The layer, its scaling and the precision follow from all the rows, so the result is that of
    `model.fit` with the same `random_state`, however the rows are sorted and partitioned. Only
    a scikit-learn transformer as the layer differs: it is fitted on a sample of the rows.

    Parameters
    ----------
    model : ELM or readout estimator
        As in `partial_fit`, `cv` cannot be a splitter, an integer `cv` divides a bounded sample of
        the rows, and `penalty=None` goes through the Gram matrix. `n_jobs` applies to the client.
    X : Dask array or DataFrame of shape (n_samples, n_features)
        Or an array of series or images, for their layers. It is computed several times, and
        must give the same rows each time. Persist it for a loss other than the squared error.
    y : Dask array, Series or DataFrame, or a local array
        Matched with X by position.
    sample_weight : like y, of shape (n_samples,), default=None

    Returns
    -------
    estimator
        `model` itself, an ordinary fitted estimator.

    Examples
    --------
    >>> import dask.array as da
    >>> import randnet.dask
    >>> X = da.linspace(-1, 1, 400, chunks=100)[:, None]
    >>> model = randnet.dask.fit(randnet.ELMRegressor(50, random_state=0), X, X[:, 0] ** 2)
    >>> model.predict([[0.5]]).round(3)
    array([0.25])
    """
    _check_model(model)
    settings, layer = Settings.of(model), model._new_layer()
    settings.refuse_conflicts("randnet.dask.fit")
    if y is None or np.isscalar(y):
        raise ValueError(f"y must have one target for each row of X; got {y!r}.")
    cut = partial(aligned_partitions, X, y, sample_weight, layer._form.dimensions)
    try:
        source = _surveyed(model, settings, layer, cut(measure=False))
    except CutDifferentlyError:
        source = _surveyed(model, settings, layer, cut(measure=True))
    model._train(source, layer, settings)
    return model


def _surveyed(
    model: Model, settings: Settings, layer: Layer, partitions: list[Partition]
) -> "_Cluster":
    reader = replace(model._reader(settings, layer, is_whole=False, allows_missing=False), n_jobs=1)
    if settings.class_weight is not None:
        counted = [(y, y, weights) for _, y, weights in partitions]
        classes, totals = sum_over(_count_classes, add_totals, counted)
        factors = classes.class_factors(totals, settings.class_weight, is_whole=True)
        by_class = dict(zip(classes.names.tolist(), factors, strict=True))
        reader = replace(reader, class_weight=by_class)
    if layer._form is CELLS and reader.readings is None:
        names, tallies = sum_over(_tally, _add_tallies, partitions)
        reader = replace(reader, readings=readings_for(names, tallies))
    draws = not (isinstance(layer, IdentityLayer) or layer.__sklearn_is_fitted__())
    sampled = settings.needs_sample or draws
    survey = partial(_survey, reader, sampled, layer._wants_large_sample)
    summary, sample = sum_over(survey, _add_surveys, partitions)
    return _Cluster(summary, True, reader, partitions, sample)


def predict(model: Model, X: Any) -> Any:
    """`model.predict` on each partition of a Dask array or DataFrame, as a lazy Dask array.

    Workers receive the layer and the readout, and none of the training rows. The result has one
    chunk for each partition; those of a DataFrame have unknown lengths.

    Examples
    --------
    >>> import dask.array as da
    >>> import randnet.dask
    >>> model = randnet.ReadoutClassifier(alpha=0.1).fit([[0], [1], [8], [9]], list("aabb"))
    >>> randnet.dask.predict(model, da.from_array([[2], [7]], chunks=1)).compute().tolist()
    ['a', 'b']
    """
    return _apply(model, "predict", X)


def predict_proba(model: Model, X: Any) -> Any:
    """`model.predict_proba` on each partition, as a lazy Dask array. See `predict`.

    Examples
    --------
    >>> import dask.array as da
    >>> import randnet.dask
    >>> model = randnet.ReadoutClassifier(alpha=0.1).fit([[0], [1], [8], [9]], list("aabb"))
    >>> randnet.dask.predict_proba(model, da.ones((10, 1), chunks=5)).shape
    (10, 2)
    """
    return _apply(model, "predict_proba", X)


def _check_model(model: object) -> None:
    if not isinstance(model, Model):
        raise ValueError(f"model must be an ELM or readout estimator; got {model!r}.")


def _apply(model: Model, method: str, X: Any) -> Any:
    _check_model(model)
    solution, form = model._solution, model._own_layer._form
    blocks = blocks_of(X, form.dimensions)
    light = copy.copy(model)
    light._training, light.n_jobs = Training(model._training.settings, None, solution), 1
    light.__dict__.pop("layer", None)  # it has the same weights as layer_
    # One row finds a wrong column now, and gives the shape and dtype of the result.
    is_array = isinstance(X, da.Array)
    row = np.zeros((1, *X.shape[1:])) if is_array else X._meta_nonempty.iloc[:1]
    if form is TRANSFORMED or solution.features.map.calls_host:  # which may refuse a made-up row
        row = next(rows for block in blocks if len(rows := block.compute()))[:1]
    elif form is CELLS:  # made-up cells may be of the wrong kind, but missing ones never are
        row = row * np.nan if is_array else X._meta.reset_index(drop=True).reindex([0])
    empty = getattr(light, method)(row)[:0]
    shared = delayed(light, traverse=False)
    lengths = X.chunks[0] if is_array else [np.nan] * len(blocks)
    task = delayed(_apply_to_block)
    parts = [
        da.from_delayed(task(shared, method, block, empty), (rows, *empty.shape[1:]), meta=empty)
        for block, rows in zip(blocks, lengths, strict=True)
    ]
    return da.concatenate(parts)


def _apply_to_block(model: Model, method: str, X: Table, empty: Any) -> Any:
    return getattr(model, method)(X) if X.shape[0] else empty


@dataclass(frozen=True, eq=False)
class _Cluster(Source):
    reader: Reader
    partitions: list[Partition]
    surveyed: Sample | None

    def sample(
        self, context: core.Context, like: Sample | None = None, is_large: bool = False
    ) -> Sample:
        assert self.surveyed is not None
        return self.surveyed

    def moments(
        self, context: core.Context, features: core.Features, onto: core.Moments | None = None
    ) -> core.Moments:
        return self.summed(context, _moments, _add_moments, features)

    def passes(self) -> Passes:
        return partial(self.summed, core.Context(1), _loss_sums, operator.add)

    def with_words(self, context: core.Context, readings: Sequence[Reading]) -> Source:
        reader = replace(self.reader, readings=readings)
        summary, sample = sum_over(
            partial(_survey, reader, True, True), _add_surveys, self.partitions
        )
        return _Cluster(summary, True, reader, self.partitions, sample)

    def summed(
        self, context: core.Context, of: Callable[..., Sum], add: Callable[..., Sum], *more: Any
    ) -> Sum:
        shared = delayed((self.summary.targets, more), traverse=False)
        each, join = partial(_read_again, self.reader, of), partial(_add_with_summaries, add)
        summed: tuple[Summary, Sum] = sum_over(each, join, self.partitions, shared)
        if not summed[0].matches(self.summary):
            raise ValueError(_CHANGED)
        return summed[1]


def _count_classes(_: Table, y: Any, weights: Any) -> tuple[Targets, FloatArray]:
    classes, y = encode_classes(y)
    return classes, classes.totals(y, check_weights(weights, y.shape[0]))


def _tally(X: Table, *_: Any) -> _Tallies:
    names, columns = table_of(X)
    return names or list(range(len(columns))), list(map(Tally.of, columns))


def _add_tallies(a: _Tallies, b: _Tallies) -> _Tallies:
    if a[0] != b[0]:
        raise ValueError(f"The partitions of X differ in their columns: {a[0]} and {b[0]}.")
    return a[0], list(map(Tally.__add__, a[1], b[1]))


def _survey(
    reader: Reader, sampled: bool, is_large: bool, X: Table, y: Any, weights: Any
) -> _Survey:
    batch = reader.read(BaseEstimator(), X, y, weights)
    return batch.summary, batch.sample(core.Context(1), is_large=is_large) if sampled else None


def _add_surveys(a: _Survey, b: _Survey) -> _Survey:
    return a[0].add(b[0]), a[1] and b[1] and a[1].add(b[1])


def _read_again(
    reader: Reader, of: Callable[..., Sum], X: Table, y: Any, weights: Any, shared: Any
) -> tuple[Summary, Sum]:
    targets, more = shared
    batch = reader.read(BaseEstimator(), X, y, weights)
    if targets.union(batch.summary.targets).outputs > targets.outputs:
        raise ValueError(_CHANGED)
    with computing(1) as context:
        return batch.summary, of(context, batch.recoded(targets), *more)


def _add_with_summaries(
    add: Callable[[Sum, Sum], Sum], a: tuple[Summary, Sum], b: tuple[Summary, Sum]
) -> tuple[Summary, Sum]:
    return a[0].add(b[0]), add(a[1], b[1])


def _moments(context: core.Context, batch: Batch, features: core.Features) -> core.Moments:
    return batch.moments(context, features)


def _add_moments(a: core.Moments, b: core.Moments) -> core.Moments:
    with computing(1) as context:
        return core.add(context, a, b)


def _loss_sums(
    context: core.Context, batch: Batch, features: core.Features, *query: Any
) -> core.LossSums:
    return core.loss_sums(context, features, batch.dataset(), *query)


# Dask places and spills results by their size, and cannot measure these types itself.
sizeof.register(core.Moments, lambda sums: 8 * sums.width * (sums.held_rows or sums.width))
sizeof.register(Sample, lambda sample: sizeof((sample.X, sample.y)))
