"""Exact leave-one-out predictions from one fit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning

from randnet._data.inputs import FloatArray, Table, dense
from randnet._data.targets import Classes
from randnet._estimators.model import Model
from randnet._runtime import core, warn
from randnet._runtime.compatibility import SUPERVISED_LAYER, refuse_conflicts
from randnet._runtime.memory import require_memory
from randnet._runtime.threads import computing
from randnet._training.settings import Settings
from randnet.study._common import decode, error_of, frame, metric_of


@dataclass(frozen=True, eq=False)
class LeaveOneOut:
    """The result of `leave_one_out`.

    Attributes
    ----------
    y, predictions : ndarray of shape (n_samples,) or (n_samples, n_outputs)
        The targets, and what a fit on all other rows predicts for each.
    scores : ndarray of shape (n_samples, n_outputs)
        The readout's outputs behind the predictions, one column for each class or target.
    dual_gaps : ndarray of shape (n_samples,)
        The relative duality gap of each fit; 0 where there is a closed form.
    error : float
        The error of the predictions.
    metric : str
        "error rate" or "RMSE".
    estimator : estimator
        The fit on all rows, whose `layer_` and `alpha_` every fold shares.
    """

    y: NDArray[Any]
    predictions: NDArray[Any]
    scores: FloatArray
    dual_gaps: FloatArray
    error: float
    metric: str
    estimator: Any

    def to_frame(self) -> Any:
        """A DataFrame with the target, prediction and duality gap of each row."""
        columns = {}
        for name, values in (("y", self.y), ("prediction", self.predictions)):
            if values.ndim == 1:
                columns[name] = values
            else:
                columns |= {f"{name}_{j}": column for j, column in enumerate(values.T)}
        return frame(columns | {"dual_gap": self.dual_gaps})


def leave_one_out(estimator: Any, X: Table, y: Any, *, verbose: bool = False) -> LeaveOneOut:
    """Predict each row from a readout fitted on all the others, without fitting n times.

    The estimator is first fitted on all rows. Every fold shares that fit's hidden layer, input
    scaling, class weights and alpha, so an automatic alpha has seen the row that is left out. The
    work is in float64, and the predictions are those of `probability=False`.

    Parameters
    ----------
    estimator : ELMClassifier, ELMRegressor, ReadoutClassifier or ReadoutRegressor
        With `penalty="nuclear"`, `"ridge"` or None. It is cloned, not changed.
    X : array, DataFrame or sparse matrix of shape (n_samples, n_features)
        The inputs. Copies of a row stay in while it is out.
    y : array of shape (n_samples,) or (n_samples, n_outputs)
        The targets.
    verbose : bool, default=False
        Show a progress bar.

    Returns
    -------
    LeaveOneOut

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from randnet import ELMClassifier, study
    >>> X, y = load_wine(return_X_y=True)
    >>> result = study.leave_one_out(ELMClassifier(100, random_state=0), X, y)
    >>> result.predictions.shape, result.error < 0.05
    ((178,), True)
    """
    if not isinstance(estimator, Model):
        raise TypeError(
            f"leave_one_out needs an ELM or readout estimator; got {type(estimator).__name__}. For "
            "others, use sklearn.model_selection.cross_val_predict."
        )
    model = clone(estimator).set_params(precision="float64")
    if is_classifier(model):
        model.set_params(probability=False)
    settings = Settings.of(model, rescales=False)
    settings.refuse_conflicts("study.leave_one_out")
    layer = model._new_layer()
    if layer._will_see_targets:
        refuse_conflicts("study.leave_one_out", SUPERVISED_LAYER)
    batch = model._reader(settings, layer, allows_missing=False).read(model, X, y, None)
    if batch.kept is not None:
        raise ValueError("leave_one_out needs a positive class_weight for every class.")
    model._train(batch, layer, settings)

    features, targets = model._solution.features, batch.summary.targets
    with computing(settings.n_jobs, verbose) as context:
        cells = float(batch.summary.rows) * features.width
        require_memory(48 * cells, "Leave-one-out", "Use fewer rows or hidden units.")
        scores, duality_gaps = core.study.leave_each_out(
            context, features, batch.dataset(), settings.request, model.alpha_
        )
    if unconverged := np.sum(duality_gaps > settings.tol):
        warn(
            f"{unconverged} of the fits stopped above tol={settings.tol:g}, at a relative "
            f"duality gap of up to {duality_gaps.max():.1e}. Raise max_iter or tol.",
            ConvergenceWarning,
        )

    eligible = scores.copy()
    if isinstance(targets, Classes):  # without its only row, a class cannot be predicted
        alone = np.flatnonzero(np.bincount(batch.y)[batch.y] == 1)
        eligible[alone, batch.y[alone]] = -np.inf
    predictions = decode(targets, eligible)
    truth, metric = np.array(dense(y)).reshape(predictions.shape), metric_of(model)
    error = error_of(metric, truth, predictions)
    return LeaveOneOut(truth, predictions, scores, duality_gaps, error, metric, model)
