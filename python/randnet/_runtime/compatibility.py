"""Which settings and situations do not combine. The manual's table is made from this one.

A condition is the phrase that a user reads: a setting, a method's name, or one of the constants.
"""

from itertools import product

DEVICE = "X on a device"
DRAWS = "n_estimators above 1"
GIVEN_LAYER = "a given layer, or an array of weights or biases"
MISSING_TARGETS = "missing targets (NaN in y)"
NONZERO_ALPHA = "an alpha other than 0"
NOT_QUANTILE = "a loss other than 'quantile'"
OTHER_LOSS = "a loss other than 'squared_error'"
QUANTILES = "a list of quantiles"
SPLITTER = "a splitter as cv"
SUPERVISED_LAYER = "weights='pairs' or the table layer"

_NUCLEAR, _RIDGE, _RANK = "penalty='nuclear'", "penalty='ridge'", "penalty='rank'"
_NO_PENALTY = "penalty=None"
_DIRECT_SOLVERS = "solver='cholesky'", "solver='svd'"
_STREAMS = "partial_fit", "forget", "merge"
_SEARCHES = "study.calibrate", "study.local_search"

# No condition of the first group goes with any of the second. The text says why, and what to do.
CONFLICTS: dict[tuple[tuple[str, ...], tuple[str, ...]], str] = {
    (_DIRECT_SOLVERS, (_NUCLEAR,)): "That penalty has no closed form. Set solver='auto'.",
    (("solver='newton'", "solver='admm'"), (_RIDGE, _RANK, _NO_PENALTY)): (
        "That solver is for the nuclear norm. Set solver='auto'."
    ),
    (("mu",), ("solver='auto'", "solver='newton'", *_DIRECT_SOLVERS)): (
        "It is the step of solver='admm'. Set mu='auto'."
    ),
    (("rank",), (_NUCLEAR, _RIDGE, _NO_PENALTY)): "It limits the rank. Set penalty='rank'.",
    (("radius",), ("alpha",)): "One takes the place of the other. Give only one of them.",
    (("radius",), (_RIDGE, _RANK, _NO_PENALTY, "solver='admm'")): (
        "It bounds the nuclear norm, by the Newton solver. Set penalty='nuclear' and solver='auto'."
    ),
    ((NONZERO_ALPHA,), (_NO_PENALTY,)): "Alpha is the strength of a penalty. Set alpha='auto'.",
    (("alpha_per_target",), (_NUCLEAR, _RANK, _NO_PENALTY, "solver='cholesky'")): (
        "It solves each target apart in one eigenbasis, so it needs penalty='ridge' and "
        "solver='auto' or 'svd'."
    ),
    (("alpha='lcurve'",), ("alpha_per_target", "scoring")): (
        "The L-curve gives one alpha, and scores no rows. Set alpha='auto'."
    ),
    ((_RANK, _NO_PENALTY, "alpha=0", "solver='admm'", *_DIRECT_SOLVERS), (MISSING_TARGETS,)): (
        "They have their own solver, which needs a ridge or nuclear penalty above 0. Leave that "
        "setting at its default, or drop those rows."
    ),
    (("alpha='lcurve'", "radius", "scoring"), (MISSING_TARGETS,)): (
        "With them, only held-out squared error can choose alpha. Leave that setting at its "
        "default, or drop those rows."
    ),
    (("quantile",), (NOT_QUANTILE,)): "Set loss='quantile', or leave quantile as None.",
    (("scoring",), (QUANTILES,)): (
        "A scorer takes one prediction of a target. Leave scoring as None, or give one quantile."
    ),
    (_STREAMS, (OTHER_LOSS,)): (
        "Only the squared error is determined by sums that rows can be added to. The others pass "
        "over all rows many times. Call fit, which also takes a memory map, or randnet.dask.fit."
    ),
    (
        (_RANK, _NO_PENALTY, "alpha=0", "alpha='lcurve'", "radius", "alpha_per_target"),
        (OTHER_LOSS,),
    ): (
        "Its certificate needs a ridge or nuclear penalty with one alpha above 0. Leave that "
        "setting at its default."
    ),
    (("solver='newton'", "solver='admm'", *_DIRECT_SOLVERS), (OTHER_LOSS,)): (
        "It has its own solver. Set solver='auto'."
    ),
    ((MISSING_TARGETS,), (OTHER_LOSS,)): "Drop those rows, or fit each target by itself.",
    ((DEVICE,), (OTHER_LOSS,)): (
        "Its solver runs on the host. Fit on a NumPy array; the model then predicts on any device."
    ),
    (("study.leave_one_out", *_SEARCHES), (OTHER_LOSS,)): (
        "It reuses the sums of least squares. Use sklearn.model_selection, or the default loss."
    ),
    (("study.leave_one_out", *_SEARCHES), (DRAWS,)): "It studies one layer. Set n_estimators=1.",
    ((*_STREAMS, "randnet.dask.fit", DEVICE), (SPLITTER,)): (
        "A splitter needs all rows at once, in the host's memory. Set cv=None, or an integer."
    ),
    (_STREAMS, ("class_weight='balanced'",)): (
        "It needs all rows at once. Pass a dict, such as one from "
        "sklearn.utils.class_weight.compute_class_weight."
    ),
    (("forget",), ("half_life",)): (
        "The model does not know how far those rows have faded. Fit the other rows afresh."
    ),
    (("randnet.dask.fit", "study.leave_one_out", *_SEARCHES), ("half_life",)): (
        "A half_life needs the rows in order, so only fit and partial_fit take it. Leave it out."
    ),
    ((DEVICE,), ("groups", MISSING_TARGETS)): "Only the host handles them. Pass a NumPy array.",
    (_SEARCHES, ("alpha_per_target",)): "It works with one alpha. Set alpha_per_target=False.",
    (("study.calibrate",), (_RANK, _NO_PENALTY, "radius")): (
        "It searches a grid of alphas. Set penalty='ridge' or 'nuclear', and radius=None."
    ),
    (("study.calibrate",), (GIVEN_LAYER,)): (
        "It draws its own layers. Set layer=None, name a draw as weights, and set bias=True."
    ),
    (("study.leave_one_out",), (_RANK, "radius")): (
        "It has no exact update for those. Use sklearn.model_selection.cross_val_predict."
    ),
    (("study.leave_one_out",), (SUPERVISED_LAYER,)): (
        "Such a layer is built from the targets, so it would have seen each row that is left out. "
        "Fit the layer on other rows, and pass it as layer=FrozenEstimator(layer)."
    ),
}


def refuse_conflicts(*conditions: str) -> None:
    for groups, explanation in CONFLICTS.items():
        for first, second in product(*groups):
            if first in conditions and second in conditions:
                raise ValueError(f"{first} cannot go with {second}. {explanation}")
