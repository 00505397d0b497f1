"""What the four ELM and readout estimators share: fitting, streaming and the fitted attributes."""

from dataclasses import replace
from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Bunch, Tags
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from randnet._backend import core
from randnet._batch import Batch
from randnet._inputs import FloatArray, Table, check_inputs, check_weights, unchanged_on_failure
from randnet._learned import Learned
from randnet._limits import check_fit_size
from randnet._plan import plan_from_cv
from randnet._precision import check_weights_suit, precisions_to_try, stream_precision
from randnet._sample import Sample
from randnet._settings import Settings
from randnet._solution import Solution, SolutionHolder, check_size, solve, solve_at_enough_precision
from randnet._targets import Coding, weigh_classes
from randnet._threads import computing


class Model(BaseEstimator):
    """Subclasses say how y is encoded, and whether there is a hidden layer."""

    n_jobs: int | None
    _holder: SolutionHolder

    def _encode(self, y: Any) -> tuple[Coding, Table]:
        raise NotImplementedError

    def _planned_width(self, batch: Batch) -> int:
        """The number of features that the readout will see, known before the layer is drawn."""
        return int(batch.X.shape[1])

    def _fit_layer(self, context: core.Context, batch: Batch) -> core.Layer | None:
        return None

    def _check_scale(self, batch: Batch) -> None:
        """Warn if the layer does not suit a later chunk."""

    def _keep(self, holder: SolutionHolder, coding: Coding) -> None:
        self._holder = holder

    def fit(
        self, X: Table, y: Any, sample_weight: ArrayLike | None = None, groups: Any = None
    ) -> Self:
        """Fit the model from scratch.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (n_samples, n_features)
            Read block by block, so it may be memory-mapped.
        y : array of shape (n_samples,) or (n_samples, n_outputs)
            Class labels, a 0/1 matrix of labels, or regression targets.
        sample_weight : array of shape (n_samples,), default=None
            A weight of 2 is the same as a repeated row, and 0 the same as no row.
        groups : array of shape (n_samples,), default=None
            Rows of one group are held out together. It is passed to the splitter in `cv`.
        """
        settings = Settings.of(self)
        with unchanged_on_failure(self), computing(settings.n_jobs, settings.verbose) as context:
            batch = self._batch(context, settings, X, y, sample_weight, reset=True, complete=True)
            if batch.coding.kind == "classes" and batch.coding.outputs < 2:
                raise ValueError(
                    "A classifier needs at least two classes with weight, but y has one class: "
                    f"{batch.coding.names.tolist()[0]!r}."
                )
            plan = None
            if settings.validates and (settings.cv is not None or groups is not None):
                plan = plan_from_cv(settings.cv, batch, groups)
            splits = 0 if plan is None else len(plan.splits)
            layer, sample = self._start(context, settings, batch, splits)
            learned, outcome = solve_at_enough_precision(
                precisions_to_try(settings, layer, batch),
                lambda precision: Learned.of(
                    context, core.Features(layer or batch.X.shape[1], precision), batch, sample
                ),
                lambda learned: solve(context, settings, learned, batch, plan),
            )
            outcome.warn(stacklevel=2)
            self._keep(SolutionHolder(settings, learned, outcome.solution), learned.coding)
        return self

    def forget(self, X: Table, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Remove rows that were learned, given with the targets and weights that they had.

        It refuses rows that the model can tell it has not learned; it cannot always tell. The
        hidden layer and its scaling stay as they are.
        """
        check_is_fitted(self)
        settings = Settings.of(self)
        with unchanged_on_failure(self), computing(settings.n_jobs, settings.verbose) as context:
            learned = self._resume(settings, "forget")
            batch = self._batch(context, settings, X, y, sample_weight, reset=False)
            self._defer(settings, learned.subtract_batch(context, batch))
        return self

    def _partial_fit(
        self, X: Table, y: Any, sample_weight: ArrayLike | None, declared: Coding | None
    ) -> Self:
        settings = Settings.of(self)
        settings.refuse_for_stream("partial_fit")
        is_first = not self.__sklearn_is_fitted__()
        with unchanged_on_failure(self), computing(settings.n_jobs, settings.verbose) as context:
            batch = self._batch(context, settings, X, y, sample_weight, reset=is_first)
            if is_first:
                layer, sample = self._start(context, settings, batch)
                precision = stream_precision(settings, layer, batch)
                features = core.Features(layer or batch.X.shape[1], precision)
                learned = Learned.of(context, features, batch, sample)
            else:
                learned = self._resume(settings, "partial_fit")
                self._check_scale(batch)
                rows = learned.rows + batch.rows
                check_fit_size(rows, learned.features.width, 1, decomposition=None, copies=2)
                learned = learned.add_batch(context, batch)
            self._defer(
                settings, learned.declare(declared if learned.coding.kind == "classes" else None)
            )
        return self

    def _batch(
        self,
        context: core.Context,
        settings: Settings,
        X: Table,
        y: Any,
        sample_weight: ArrayLike | None,
        *,
        reset: bool,
        complete: bool = False,
    ) -> Batch:
        X = check_inputs(self, X, reset=reset)
        coding, targets = self._encode(y)
        check_consistent_length(X, targets)
        weights = check_weights(sample_weight, X.shape[0])
        weights = weigh_classes(coding, targets, weights, settings.class_weight, complete=complete)
        batch = Batch.of(context, X, coding, targets, weights)
        check_weights_suit(settings, batch)
        return batch

    def _start(
        self, context: core.Context, settings: Settings, batch: Batch, splits: int = 0
    ) -> tuple[core.Layer | None, Sample | None]:
        check_size(settings, batch.rows, self._planned_width(batch), batch.coding.outputs, splits)
        layer = self._fit_layer(context, batch)
        return layer, Sample.of(context, batch) if settings.validates else None

    def _resume(self, settings: Settings, action: str) -> Learned:
        """What was learned so far, if `action` can carry on from it with these settings."""
        settings.refuse_for_stream(action)
        learned = self._holder.learned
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
        if settings.precision not in ("auto", learned.features.precision):
            raise ValueError(
                f"{action} cannot change the precision from {learned.features.precision!r} to "
                f"{settings.precision!r}. Call fit to start again."
            )
        holds_given_rows = learned.features.layer is None and learned.moments.held_rows is not None
        if settings.precision == "auto" and holds_given_rows:
            # They are held unrounded, so they can go on as a stream would have begun.
            return replace(learned, features=core.Features(learned.features.width, "float64"))
        return learned

    def _defer(self, settings: Settings, learned: Learned) -> None:
        if self.__sklearn_is_fitted__():
            holder = self._holder.succeeded_by(settings, learned)
        else:
            holder = SolutionHolder(settings, learned)
        self._keep(holder, learned.coding)

    def _scores(self, X: Table) -> tuple[Solution, FloatArray]:
        solution = self._solution
        return solution, solution.scores(check_inputs(self, X, reset=False), self.n_jobs)

    @property
    def _solution(self) -> Solution:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self._holder.get()

    @property
    def alpha_(self) -> float:
        return self._solution.alpha

    @property
    def rank_(self) -> int:
        return len(self._solution.singular_values)

    @property
    def dual_gap_(self) -> float:
        return self._solution.gap

    @property
    def n_iter_(self) -> int:
        return len(self._solution.gaps)

    @property
    def path_(self) -> Bunch | None:
        return self._solution.path

    @property
    def precision_(self) -> str:
        check_is_fitted(self)
        return (self._holder.learned or self._solution).features.precision

    def __sklearn_is_fitted__(self) -> bool:
        return "_holder" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
