"""Shapley values of a solution's outputs; see cpp/readout/walks.hpp."""

from collections.abc import Sequence

import numpy as np
from sklearn.utils import gen_batches

from randnet._data.inputs import FloatArray, IndexArray, Table
from randnet._runtime import core
from randnet._runtime.memory import require_memory
from randnet._training.solution import Solution

_STEPS = 1000  # each way, in all walks of a row together, unless the columns are many
_SCORES_AT_ONCE = 2**21


def _orders(starts: int, columns: int) -> IndexArray:
    """They are the same for every row, so a row's values do not depend on the rows beside it."""
    rng, rounds = np.random.default_rng(0), max(_STEPS // (starts * columns), 1)
    orders = []
    for k in range(rounds):  # rotations put each column in every position, as a Latin square does
        if k % columns == 0:
            firsts = rng.permuted(np.tile(np.arange(columns), (starts, 1)), axis=1)
        orders.append(np.roll(firsts, k * max(columns // rounds, 1), axis=1))
    return np.vstack(orders)


def shapley_values(
    context: core.Context,
    solution: Solution,
    X: Table,
    background: FloatArray,
    sources: Sequence[int],
) -> FloatArray:
    """Rows x (columns + 1) x outputs. `sources` are the columns behind the layer's inputs."""
    rows, columns, outputs = X.shape[0], max(sources) + 1, len(solution.intercept)
    orders, weights = _orders(len(background), columns), solution.weights
    of_row = len(orders) * (2 * columns + 1) * outputs
    size = 8 * (rows * (columns + 1) * outputs + 4 * of_row)
    require_memory(size, "The contributions", "Explain fewer rows at once, or use fewer columns.")
    places = orders.argsort(axis=1)[None, :, :, None]

    def values_of(some: Table) -> FloatArray:
        return solution.head.values(solution.scores(some, context.threads))

    found = np.empty((rows, columns + 1, outputs))
    found[:, -1] = values_of(background).mean(axis=0)
    for part in gen_batches(rows, max(_SCORES_AT_ONCE // of_row, 1)):
        some = X[part]
        walks = core.Rows(some), background, orders, sources
        scores = core.scores_of_walks(
            context, solution.features, *walks, weights, solution.intercept
        )
        values = solution.head.values(scores).reshape(some.shape[0], len(orders), -1, outputs)
        steps = np.diff(values, axis=2)
        gains = (steps[:, :, :columns] - steps[:, :, columns:]) / 2
        shares = np.take_along_axis(gains, places, axis=2).mean(axis=1)
        # A walk rounds differently from a prediction. The large shares absorb that.
        rest = values_of(some) - found[part, -1] - shares.sum(axis=1)
        sizes = np.abs(shares) / np.abs(shares).sum(axis=1, keepdims=True).clip(1e-300)
        found[part, :-1] = shares + rest[:, None] * sizes
    return found
