"""A model's fitted state: its settings, what it has learned, and the solution of that."""

from dataclasses import dataclass, replace

import numpy as np

from randnet._data.inputs import FloatArray
from randnet._data.targets import Targets
from randnet._runtime import core
from randnet._runtime.locks import lock_of
from randnet._runtime.threads import computing
from randnet._training.learned import Learned
from randnet._training.settings import Settings
from randnet._training.solution import Solution, solve


@dataclass(eq=False)
class Training:
    """It has a solution, or makes one when it is first asked. Nothing else in it ever changes."""

    settings: Settings
    learned: Learned | None  # None if the model cannot take more rows
    solution: Solution | None = None
    start: tuple[Targets, FloatArray] | None = None  # earlier weights, a column for each output
    is_stream: bool = False  # whether rows last came or went in another way than by fit

    @property
    def latest(self) -> Learned | Solution:
        """Either has the features and the targets."""
        return self.learned or self.solved()

    def solved(self) -> Solution:
        if self.solution is not None:
            return self.solution
        with lock_of(self):
            if self.solution is None:
                assert self.learned is not None
                with computing(self.settings.n_jobs, self.settings.verbose) as context:
                    outcome = solve(
                        context, self.settings, self.learned, start=self.first_weights()
                    )
                self.solution, self.start = outcome.accept(), None
            return self.solution

    def first_weights(self) -> FloatArray | None:
        return None if self.start is None else self.latest.targets.rearranged(*self.start)

    def succeeded_by(self, settings: Settings, learned: Learned) -> "Training":
        start = self.start
        if (solution := self.solution) is not None:
            weights = solution.weights
            both = np.hstack([-weights / 2, weights / 2]) if solution.targets.is_binary else weights
            start = solution.targets, both
        return Training(settings, learned, start=start, is_stream=True)

    def declare(self, classes: Targets | None) -> "Training":
        assert self.learned is not None
        return self.succeeded_by(self.settings, self.learned.declare(classes))

    def resumed(self, settings: Settings, action: str) -> Learned:
        """What was learned so far, if `action` can carry on from it with these settings."""
        settings.refuse_for_stream(action)
        learned = self.learned
        if learned is None:
            raise ValueError(
                f"{action} needs the model's moments, which it lacks: it was saved without "
                "resumable=True, or is the readout_ of another model."
            )
        if settings.probability and learned.sample is None:
            raise ValueError(
                f"{action} cannot calibrate probabilities: the model was fitted with "
                "probability=False and kept no rows. Set probability=False again, or refit."
            )
        if (kept := learned.choice) and settings.request.validates:
            lacks_calibration = settings.probability and kept.calibration is None
            if kept.penalty != settings.penalty or lacks_calibration:
                raise ValueError(
                    f"{action} keeps the alpha and the calibration of the fit with groups or "
                    "windows, so it cannot change penalty or probability. Call fit to start again."
                )
        features = learned.features
        if settings.precision not in ("auto", features.precision):
            raise ValueError(
                f"{action} cannot change the precision from {features.precision!r} to "
                f"{settings.precision!r}. Call fit to start again."
            )
        holds_given_rows = features.map.is_identity and learned.moments.held_rows is not None
        if settings.precision == "auto" and holds_given_rows:
            # They are held unrounded, so they can go on as a stream would have begun.
            return replace(learned, features=core.Features(features.map, "float64"))
        return learned
