"""A model's fitted state: its settings, what it has learned, and the solution of that."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from sklearn.exceptions import NotFittedError

from randnet._data.inputs import FloatArray
from randnet._data.source import Source
from randnet._data.targets import Targets
from randnet._runtime import core, warn
from randnet._runtime.compatibility import MISSING_TARGETS
from randnet._runtime.locks import lock_of
from randnet._runtime.threads import computing
from randnet._state.fields import OMITTED, Field
from randnet._state.kinds import FLAG, nested
from randnet._state.sections import Section
from randnet._training.choice import Choice
from randnet._training.learned import Learned
from randnet._training.settings import Settings
from randnet._training.solution import Solution
from randnet._training.solve import Outcome, plan_stream

# Where the Gram matrix is at least this large, a choice lasts until the rows grow by this share.
_COSTLY_GRAM_SIZE, _GROWTH = 256, 0.2

# A copy in memory must solve as its original will. A file should keep no forgotten row's trace.
_START = Field(
    lambda section, key: (section.scope["targets"], section.array(key, "width", "outputs")),
    lambda out, start: out.array(out.owner.first_weights()) if out.is_pickle else OMITTED,
)
_IS_STREAM = Field(
    lambda section, key: FLAG.or_else("readout" not in section).read(section, key),
    lambda out, is_stream: is_stream if out.owner.learned else OMITTED,
)


@dataclass(eq=False)
class Training:
    """The solution is made when it is first asked for. Nothing else here ever changes."""

    settings: Settings
    learned: Learned | None  # None if the model cannot take more rows
    solution: Solution | None = None
    start: tuple[Targets, FloatArray] | None = None  # earlier weights, a column for each output
    is_stream: bool = False  # whether rows last came or went in another way than by fit
    recent: Choice | None = None  # what the last solve chose, or one a few rows before it

    _stored: ClassVar = {
        "solution": nested(Solution).optional().at("readout"),
        "learned": nested(Learned).optional().at("training"),
        "start": _START.optional(),
        "is_stream": _IS_STREAM,
        "recent": nested(Choice).optional(),
    }

    def _restored(self, section: Section) -> None:
        section.require(self.learned or self.solution, "readout", "is missing")

    @property
    def latest(self) -> Learned | Solution:
        """The source of the features and the targets, which both parts have."""
        return self.learned or self.solved()

    def solved(self) -> Solution:
        if self.solution is not None:
            return self.solution
        with lock_of(self):
            if self.solution is None:
                with computing(self.settings.n_jobs, self.settings.verbose) as context:
                    outcome = self.outcome(context)
                return self.accept(outcome)
            return self.solution

    def outcome(self, context: core.Context) -> Outcome:
        """It drops a recent choice that no longer serves."""
        outcome = self._solve(context)
        if self.recent is not None and outcome.needs_more_digits:
            self.recent = None
            outcome = self._solve(context)
        return outcome

    @property
    def members(self) -> list["Training"]:
        return [self]

    def restarted(self, settings: Settings, action: str) -> "Training":
        """The same rows, to be solved under these settings."""
        return self.succeeded_by(settings, self.resumed(settings, action))

    def each(self, change: Callable[..., "Training"], *others: Any) -> "Training":
        """As for several draws, whose states are changed one by one."""
        return change(self, *others)

    def _solve(self, context: core.Context) -> Outcome:
        learned = self.learned
        assert learned is not None
        if learned.weight == 0:
            raise NotFittedError(
                "The model has forgotten all of its rows; give it more with partial_fit."
            )
        learned.targets.require_contrast(NotFittedError)  # which hasattr and notebooks can take
        planned = plan_stream(context, self.settings, learned, learned.choice or self.recent)
        return planned.solve(learned, self.first_weights())

    def accept(self, outcome: Outcome) -> Solution:
        for warning in outcome.warnings:
            warn(str(warning), type(warning))
        solution, learned = outcome.solution, self.learned
        if learned and self.settings.request.validates and not (learned.choice or self.recent):
            is_costly = min(learned.rows, learned.features.width) >= _COSTLY_GRAM_SIZE
            lasting = replace(outcome.choice, lasts=_GROWTH * learned.weight)
            self.recent = lasting if is_costly else None
        self.solution, self.start = solution, None
        return solution

    def first_weights(self) -> FloatArray | None:
        return None if self.start is None else self.latest.targets.rearranged(*self.start)

    def succeeded_by(self, settings: Settings, learned: Learned) -> "Training":
        start = self.start
        if (solution := self.solution) is not None:
            weights = solution.weights
            both = np.hstack([-weights / 2, weights / 2]) if solution.targets.is_binary else weights
            start = solution.targets, both
        return Training(settings, learned, start=start, is_stream=True)

    def grown(self, settings: Settings, learned: Learned, source: Source | None) -> "Training":
        """The state after `learned` took in the rows of `source`, or more declared classes."""
        after, recent = self.succeeded_by(settings, learned), self.recent
        if recent is None or self.learned is None or settings.differences(self.settings):
            return after
        if not np.array_equal(learned.totals > 0, self.learned.totals > 0):
            return after
        after.recent = recent.after(source.summary.weight, source.fading) if source else recent
        return after

    def declare(self, classes: Targets | None) -> "Training":
        assert self.learned is not None
        return self.grown(self.settings, self.learned.declare(classes), None)

    def resumed(self, settings: Settings, action: str) -> Learned:
        """What was learned so far, if `action` can carry on from it with these settings."""
        settings.refuse_conflicts(action)
        if self.settings.needs_passes:
            self.settings.refuse_conflicts(action)
        if settings.n_estimators != (drawn := self.settings.n_estimators):
            raise ValueError(
                f"{action} cannot change n_estimators from {drawn} to {settings.n_estimators}. "
                "Call fit to start again."
            )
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
            has_other_alphas = np.ndim(kept.alpha) != (
                settings.alpha_per_target and not learned.targets.is_flat
            )
            if kept.penalty != settings.penalty or lacks_calibration or has_other_alphas:
                raise ValueError(
                    f"{action} keeps the alpha and the calibration of the fit with groups or "
                    "windows, so it cannot change penalty, alpha_per_target or probability. Call "
                    "fit to start again."
                )
        if learned.incomplete_rows is not None:
            settings.refuse_conflicts(MISSING_TARGETS)
        features = learned.features
        if settings.precision not in ("auto", features.precision):
            raise ValueError(
                f"{action} cannot change the precision from {features.precision!r} to "
                f"{settings.precision!r}. Call fit to start again."
            )
        holds_given_rows = features.map.is_identity and learned.moments.held_rows is not None
        if settings.precision == "auto" and holds_given_rows and features.steps == "by_block":
            # They are held unrounded, so they can go on as a stream would have begun.
            return replace(learned, features=core.Features(features.map, "float64"))
        return learned
