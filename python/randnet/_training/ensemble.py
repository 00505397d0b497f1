"""The mean of several draws. Each learns by itself, and they are calibrated together.

Their solutions make one readout on their layers side by side, so nothing after training knows of
draws.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from randnet._data.targets import Calibration, Targets
from randnet._runtime import core
from randnet._runtime.locks import lock_of
from randnet._runtime.threads import computing
from randnet._training.residual_scale import ResidualScale
from randnet._training.settings import Settings
from randnet._training.solution import NO_FACTOR, Solution
from randnet._training.solve import Outcome
from randnet._training.training import Training


class _Latest(NamedTuple):
    features: core.Features
    targets: Targets


def calibrated_together(context: core.Context, outcomes: Sequence[Outcome]) -> list[Outcome]:
    """Each takes its share of the mean's calibration, which its choice then keeps for a stream."""
    if (found := core.calibrate_mean(context, [outcome.fit for outcome in outcomes])) is None:
        return list(outcomes)
    line, discriminates, scale = found
    shared, first = [], 0
    for outcome in outcomes:
        solution, parts = outcome.solution, dict[str, Any]()
        if solution.calibration is not None:
            mapping = outcome.fit.judged_discriminant if discriminates else None
            parts["calibration"] = Calibration(**line, discriminant=mapping)
        if scale is not None:
            own = len(outcomes) * scale["weights"][first : first + solution.features.width]
            parts["residual_scale"] = ResidualScale(**scale | {"weights": own})
        first += solution.features.width
        changed = replace(solution, **parts), replace(outcome.choice, **parts)
        shared.append(replace(outcome, solution=changed[0], choice=changed[1]))
    return shared


def _mean(parts: Sequence[Any], name: str) -> Any:
    """Of an attribute that is None where it is zero."""
    found = [value for part in parts if (value := getattr(part, name)) is not None]
    return np.sum(found, axis=0) / len(parts) if found else None


def _features_of(feature_map: core.FeatureMap, own: Sequence[Any]) -> core.Features:
    finest = min((part.features.precision for part in own), key=core.PRECISIONS.index)
    return core.Features(feature_map, finest)


def mean_solution(
    context: core.Context, feature_map: core.FeatureMap, solutions: Sequence[Solution]
) -> Solution:
    """It has the first draw's alpha and path, and the largest duality gap."""
    first, count = solutions[0], len(solutions)
    weights = np.asfortranarray(np.vstack([solution.weights for solution in solutions]) / count)
    rank = sum(len(solution.singular_values) for solution in solutions)
    values, left, right = core.factorize_if_smaller(context, weights, rank)
    worst = max(solutions, key=lambda solution: solution.duality_gap)
    calibration, scale, response = first.calibration, first.residual_scale, first.response
    if calibration is not None:
        mapping = _mean([solution.calibration for solution in solutions], "discriminant")
        calibration = calibration._replace(discriminant=mapping)
    if scale is not None:
        own = [solution.required_residual_scale().weights for solution in solutions]
        scale = replace(scale, weights=np.concatenate(own) / count)
    if response is not None:
        all_of = [solution.response for solution in solutions]
        response = replace(response, **{n: _mean(all_of, n) for n in ("offsets", "thresholds")})
    return replace(
        first,
        features=_features_of(feature_map, solutions),
        intercept=_mean(solutions, "intercept"),
        left=left if right.size else weights,
        right=right if right.size else NO_FACTOR,
        singular_values=values,
        calibration=calibration,
        duality_gap=worst.duality_gap,
        duality_gaps=worst.duality_gaps,
        residual_scale=scale,
        response=response,
    )


@dataclass(eq=False)
class Ensemble:
    """As Training, for draws that can take more rows. `feature_map` has theirs side by side."""

    members: list[Training]
    feature_map: core.FeatureMap
    solution: Solution | None = None

    def __post_init__(self) -> None:
        if all(member.solution for member in self.members):
            self.solved()

    @property
    def settings(self) -> Settings:
        return self.members[0].settings

    @property
    def is_stream(self) -> bool:
        return self.members[0].is_stream

    @property
    def latest(self) -> _Latest:
        own = [member.latest for member in self.members]
        return _Latest(_features_of(self.feature_map, own), own[0].targets)

    def each(self, change: Callable[..., Training], *others: Any) -> "Ensemble":
        """`change` gets each draw's state, and then those of the same draw in `others`."""
        groups = zip(self.members, *(other.members for other in others), strict=True)
        return Ensemble([change(*group) for group in groups], self.feature_map)

    def solved(self) -> Solution:
        if self.solution is not None:
            return self.solution
        with lock_of(self), computing(self.settings.n_jobs, self.settings.verbose) as context:
            if not all(member.solution for member in self.members):
                self.members = self._solved_members(context)
            solutions = [member.solved() for member in self.members]
            self.solution = mean_solution(context, self.feature_map, solutions)
            return self.solution

    def _solved_members(self, context: core.Context) -> list[Training]:
        """Copies, so that a failure leaves none of them solved."""
        members = list(map(replace, self.members))
        outcomes = [member.outcome(context) for member in members]
        if any(member.recent is None for member in members):  # then all choose anew
            for k, member in enumerate(members):
                if member.recent is not None:
                    member.recent = None
                    outcomes[k] = member.outcome(context)
        for member, outcome in zip(members, calibrated_together(context, outcomes), strict=True):
            member.accept(outcome)
        return members
