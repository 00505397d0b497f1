"""The user's own way to hold out rows: `cv` and `groups`."""

from typing import Any, TypeAlias

import numpy as np
from sklearn.model_selection import GroupKFold, check_cv
from sklearn.utils.validation import check_consistent_length

from randnet._data.inputs import IndexArray, Table
from randnet._data.targets import Classes, Targets
from randnet._runtime import warn
from randnet._runtime.parameters import is_integer

# (train, test). Without `train`, a fold trains on all moments less those of its test rows.
Split: TypeAlias = tuple[IndexArray | None, IndexArray]


def splits_in_order(rows: int, gap: int) -> list[tuple[IndexArray, IndexArray]]:
    """Holds out each fifth of the rows in turn, and trains at least `gap` rows away from it."""
    everything = np.arange(rows)
    return [
        (everything[(everything < test[0] - gap) | (everything > test[-1] + gap)], test)
        for test in np.array_split(everything, 5)
    ]


def given_splits(
    cv: Any, X: Table, targets: Targets, y: Table, groups: Any, kept: IndexArray | None
) -> list[Split]:
    """`y` is encoded. The result numbers only the `kept` rows, unless that is None."""
    total = X.shape[0]
    if groups is not None:
        check_consistent_length(X, groups)
        if cv is None or is_integer(cv):
            cv = GroupKFold(cv or min(GroupKFold().n_splits, max(len(np.unique(groups)), 2)))
    is_classes = isinstance(targets, Classes)
    y = y[:, 0] if targets.is_flat else y
    splitter = check_cv(cv, y if is_classes else None, classifier=is_classes)
    renumbered = everything = np.arange(total if kept is None else len(kept))
    if kept is not None:
        renumbered = np.full(total, -1)
        renumbered[kept] = everything

    def kept_rows(indices: Any) -> IndexArray:
        try:
            rows = np.sort(renumbered[np.asarray(indices)]) if len(indices) else renumbered[:0]
        except IndexError as error:
            raise ValueError(f"cv gave indices that do not fit {total} rows: {error}") from None
        return rows[rows >= 0]

    splits: list[Split] = []
    classes = None if not is_classes else y if kept is None else y[kept]
    tested = unlearned = 0
    for indices in splitter.split(X, y, groups):
        train, test = map(kept_rows, indices)
        if len(train) == 0 or len(test) == 0:
            continue
        if classes is not None:
            tested += len(test)
            unlearned += int(np.sum(~np.isin(classes[test], classes[train])))
        is_rest = np.array_equal(np.sort(np.append(train, test)), everything)
        splits.append((None if is_rest and len(test) <= len(train) else train, test))
    if not splits:
        raise ValueError("cv gave no split with both training and test rows of positive weight.")
    if 10 * unlearned > tested:
        warn(
            f"In these splits, {unlearned / tested:.0%} of the test rows have a class that their "
            "training rows lack, so alpha and the probabilities are chosen badly. If the rows are "
            "sorted by class, use StratifiedKFold or leave cv as None."
        )
    return splits
