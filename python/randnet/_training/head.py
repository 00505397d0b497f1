"""The head of a model: from scores to what its methods return."""

from typing import Any

import numpy as np

from randnet._data.inputs import FloatArray
from randnet._data.targets import Calibration, Classes, Labels, Targets
from randnet._graph.interpreter import Program
from randnet._graph.operations import Operation
from randnet._training.response import Response


def outputs_of(
    scores: Operation, targets: Targets, calibration: Calibration | None, response: Response | None
) -> dict[str, Operation]:
    """By the names of an estimator's methods. "predict" gives a class as its position."""
    if not isinstance(targets, Classes | Labels):
        values = response.of(scores) if response else scores
        return {"predict": values.flattened() if targets.is_flat else values}
    tie = 0.5 if isinstance(targets, Labels) else 0.0
    slopes, offsets, curvature, mapping = calibration or Calibration(np.ones(1), np.zeros(1) - tie)
    if isinstance(targets, Labels):
        decisions = scores.affine(slopes, offsets)
        choices, probabilities = decisions.positive(), decisions.logistic()
    elif targets.is_binary:
        if curvature:  # the one score is the difference of two classes' scores, which add up to 1
            scores = scores.opposed().as_shares().curved(curvature).difference()
        log_odds = scores.affine(slopes, offsets)
        decisions = log_odds.flattened()
        choices, probabilities = decisions.positive(), log_odds.opposed().logistic()
    else:
        scores = scores if mapping is None else scores.mapped(mapping[:-1], mapping[-1])
        decisions, choices = scores, scores.argmax()
        probabilities = (scores.curved(curvature) if curvature else scores).softmax(slopes)
    calibrated = {} if calibration is None else {"predict_proba": probabilities}
    return {"predict": choices, **calibrated, "decision_function": decisions}


class Head:
    """For scores that are already computed."""

    def __init__(
        self,
        targets: Targets,
        calibration: Calibration | None = None,
        response: Response | None = None,
    ) -> None:
        self.targets = targets
        scores = Operation(1 if targets.is_binary else targets.outputs)
        self.outputs = outputs_of(scores, targets, calibration, response)
        program = Program(self.outputs)
        self._functions = {method: program.function(method) for method in self.outputs}

    def values(self, scores: FloatArray) -> FloatArray:
        """A regressor's predictions or a classifier's decisions, in the shape of the scores."""
        function = self._functions.get("decision_function", self._functions["predict"])
        return np.reshape(function(scores), scores.shape)

    def apply(self, method: str, scores: FloatArray) -> Any:
        """Two classes may have a column of scores each, or one that is their difference."""
        if scores.shape[1] == 2 and self.targets.is_binary:
            scores = scores[:, 1:] - scores[:, :1]
        found = self._functions[method](scores)
        return self.targets.decode(found) if method == "predict" else found
