"""Where `cv` is resolved: which rows are held out, and how."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.model_selection import GroupKFold, check_cv
from sklearn.utils.validation import check_consistent_length

from randnet._batch import Batch
from randnet._inputs import FloatArray, IndexArray
from randnet._learned import Learned
from randnet._parameters import is_integer
from randnet._sample import Sample
from randnet._settings import Settings
from randnet._strata import NO_STRATUM
from randnet._targets import Coding

_FOLDS = 5
# Leave-one-out holds the nuclear norm's directions fixed, which flatters it when there are many.
_MOST_OUTPUTS_LEFT_OUT = 16
FEWEST_SAMPLED_ROWS = 30
# Up to these sides of G, one eigendecomposition is cheap, and five folds fit in about a gigabyte.
_CHEAP_TO_DIAGONALISE = 1200
_CHEAP_TO_FOLD = 4096
# Beyond that side, a tenth of the rows is held out, or this many if that is more. The rest is then
# more like the whole, so its factorisation takes the held-out rows back in fewer steps.
_PLENTY_HELD_OUT = 1000

# (train, test). Without `train`, a fold trains on all moments less those of its test rows.
Split = tuple[IndexArray | None, IndexArray]


@dataclass(frozen=True, eq=False)
class Plan:
    method: str  # "leave-one-out", "folds", "hold-out", "gcv" or "cv"
    splits: list[Split] = field(default_factory=list)  # of the batch for "cv", else of the sample
    # How many times each sampled row counts in errors and calibration; None if all count alike.
    emphasis: FloatArray | None = None

    @property
    def validation(self) -> str:
        return "splits" if self.splits else self.method


def plan_from_cv(cv: Any, batch: Batch, groups: Any) -> Plan:
    """The user's splits, on the rows that have weight."""
    total = batch.X.shape[0]
    if groups is not None:
        check_consistent_length(batch.X, groups)
        if cv is None or is_integer(cv):
            cv = GroupKFold(cv or min(_FOLDS, max(len(np.unique(groups)), 2)))
    is_classes = batch.coding.kind == "classes"
    y = batch.y[:, 0] if batch.coding.kind == "value" else batch.y
    splitter = check_cv(cv, y if is_classes else None, classifier=is_classes)
    renumbered = np.arange(total)
    if batch.kept is not None:
        renumbered[:] = -1
        renumbered[batch.kept] = np.arange(batch.rows)

    def kept_rows(indices: Any) -> IndexArray:
        try:
            rows = np.sort(renumbered[np.asarray(indices)]) if len(indices) else renumbered[:0]
        except IndexError as error:
            raise ValueError(f"cv gave indices that do not fit {total} rows: {error}") from None
        return rows[rows >= 0]

    splits: list[Split] = []
    for indices in splitter.split(batch.X, y, groups):
        train, test = map(kept_rows, indices)
        if len(train) == 0 or len(test) == 0:
            continue
        is_rest = np.array_equal(np.sort(np.append(train, test)), np.arange(batch.rows))
        splits.append((None if is_rest and len(test) <= len(train) else train, test))
    if not splits:
        raise ValueError("cv gave no split with both training and test rows of positive weight.")
    return Plan("cv", splits)


def _rows_recur(sample: Sample) -> bool:
    """Whether the inputs are a few categories, each seen often, so that new rows will repeat them.

    Holding out all copies of a row would then measure the wrong thing.
    """
    rows = len(sample.keys)
    # With regression targets, rows with equal inputs differ in key and are held out one by one.
    if not sample.is_complete or sample.weights.sum() < 4 * len(np.unique(sample.keys)):
        return False
    if sparse.issparse(sample.X):
        columns = sample.X.tocsc()
        parts = np.split(columns.data, columns.indptr[1:-1])
        return all(len(np.union1d(part, [0] * (len(part) < rows))) <= 16 for part in parts)
    return all(len(np.unique(column)) <= 16 for column in sample.X.T)


def _is_scarce(sample: Sample, coding: Coding, parts: int = _FOLDS) -> bool:
    """Whether one part of the rows would have too few of one outcome to place a threshold."""
    enough = parts * FEWEST_SAMPLED_ROWS
    if coding.kind == "classes":  # more than two share one temperature, and have no threshold
        return coding.is_binary and bool(np.bincount(sample.y, minlength=2).min() < enough)
    return bool(np.count_nonzero(sample.strata != NO_STRATUM) < enough)


def _count_to_hold_out(weights: NDArray[Any], total: float, parts: int = _FOLDS) -> int:
    """How many of the first weights stay within one part of `total`."""
    return int(np.searchsorted(np.cumsum(weights), total / parts * (1 + 1e-9)))


def _stratified_hold_out(sample: Sample, groups: IndexArray) -> Plan:
    """Up to a fifth of each stratum. A rare class may lie wholly in the sample, and must train."""
    strata = np.unique(sample.strata, return_inverse=True)[1]
    totals = np.bincount(strata, sample.weights / sample.rates)
    chosen = []
    for stratum, total in enumerate(totals):
        rows = np.flatnonzero(strata == stratum)
        count = _count_to_hold_out(sample.weights[rows], total)
        chosen.append(rows[: max(count, len(rows) > 1)])
    held = np.flatnonzero(np.isin(groups, groups[np.concatenate(chosen)]))
    held_totals = np.bincount(strata[held], sample.weights[held], len(totals))
    emphasis = np.ones(len(strata))
    emphasis[held] = totals[strata[held]] / held_totals[strata[held]]
    emphasis[held] /= emphasis[held].min()
    return Plan("hold-out", [(None, held)], emphasis)


def plan_from_sample(settings: Settings, learned: Learned) -> Plan:
    """The cheapest sound way for the job's shape. A row's place follows from its hash alone."""
    sample = learned.sample
    if sample is None:
        return Plan("gcv")
    groups = np.unique(sample.keys, return_inverse=True)[1]
    distinct = int(groups.max(initial=-1)) + 1
    if distinct < (3 if sample.is_complete else FEWEST_SAMPLED_ROWS) or _rows_recur(sample):
        return Plan("gcv")
    rates = sample.rates
    emphasis = rates.max() / rates if np.ptp(rates) > 0 else None

    def folds(count: int) -> Plan:
        count = min(count, distinct)
        tests = [np.flatnonzero(groups % count == k) for k in range(count)]
        return Plan("folds", [(None, test) for test in tests], emphasis)

    if is_integer(settings.cv):
        return folds(settings.cv)
    dimension = learned.moments.held_rows or learned.moments.width
    few_outputs = learned.coding.outputs <= _MOST_OUTPUTS_LEFT_OUT
    can_leave_out = settings.penalty != "rank" and (settings.penalty != "nuclear" or few_outputs)
    scarce = _is_scarce(sample, learned.coding)
    if settings.chooses:
        plenty = not sample.is_complete or distinct >= 4000 or dimension > 2500
    else:  # a slope and an offset need few rows
        plenty = distinct >= 1000 or not sample.is_complete
    worth_diagonalising = dimension <= _CHEAP_TO_DIAGONALISE and (settings.chooses or scarce)
    if can_leave_out and (worth_diagonalising or not plenty or settings.uses_svd):
        return Plan("leave-one-out", emphasis=emphasis)
    if not plenty or (scarce and dimension <= _CHEAP_TO_FOLD):
        return folds(_FOLDS)
    group_weights = np.bincount(groups, sample.weights)
    held = _count_to_hold_out(group_weights, learned.moments.weight)
    if dimension > _CHEAP_TO_FOLD and not _is_scarce(sample, learned.coding, parts=10):
        tenth = _count_to_hold_out(group_weights, learned.moments.weight, parts=10)
        held = min(held, max(tenth, _PLENTY_HELD_OUT))
    if held < FEWEST_SAMPLED_ROWS:  # a few rows carry most of the weight
        return folds(_FOLDS)
    if scarce or emphasis is not None:
        return _stratified_hold_out(sample, groups)
    return Plan("hold-out", [(None, np.flatnonzero(groups < held))])
