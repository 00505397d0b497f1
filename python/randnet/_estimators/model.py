"""What the four ELM and readout estimators share: fitting, streaming and the fitted attributes."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, ClassVar, Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted

from randnet._data.batch import NoWeightError, Reader
from randnet._data.device_batch import read_anywhere
from randnet._data.devices import Device, to_host
from randnet._data.inputs import NUMBERS, TRANSFORMED, FloatArray, Table, check_inputs, set_columns
from randnet._data.source import Source
from randnet._data.targets import Targets, encode_classes, encode_incomplete_values, encode_values
from randnet._layers.layer import IdentityLayer, Layer
from randnet._runtime.compatibility import DEVICE, OTHER_LOSS, refuse_conflicts
from randnet._runtime.estimator import Estimator, unchanged_on_failure
from randnet._runtime.parameters import parameters_of
from randnet._runtime.threads import computing
from randnet._state.kinds import DERIVED
from randnet._state.sections import Section
from randnet._training.device_model import predict_on
from randnet._training.ensemble import Ensemble
from randnet._training.losses import SQUARED_ERROR, check_targets
from randnet._training.settings import ReadoutParameters, Settings
from randnet._training.solution import Solution
from randnet._training.stored import TRAINING
from randnet._training.train import train, train_further
from randnet._training.training import Training

_Method = TypeVar("_Method", bound=Callable[..., Any])


class _NoStreamError(AttributeError, ValueError):
    """`hasattr` takes it for an absent method, and a caller for a setting that does not combine."""


class _StreamMethod:
    def __init__(self, method: Any) -> None:
        self._method = method

    def __get__(self, model: Any, owner: type | None = None) -> Any:
        if model is not None and not np.array_equal(model.loss, SQUARED_ERROR):
            try:
                refuse_conflicts(self._method.__name__, OTHER_LOSS)
            except ValueError as error:
                raise _NoStreamError(*error.args) from None
        return self._method.__get__(model, owner)


def of_streams(method: _Method) -> _Method:
    """As scikit-learn's `available_if`, which would not say why the method is absent."""
    return cast(_Method, _StreamMethod(method))


def solved(read: Callable[[Solution], Any]) -> Any:
    """A read-only attribute of a model. Reading it solves the readout, if that was put off."""
    return property(lambda model: read(model._solution))


class Model(ReadoutParameters, Estimator):
    """A readout, with these fitted attributes.

    alpha_ : float or ndarray of shape (n_outputs,)
        The alpha of the solution, or with `alpha_per_target` that of each column of y.
    rank_ : int
        The rank of the readout's `coef_`.
    factors_ : tuple of ndarrays of shapes (n_readout_features, rank_) and (rank_, n_outputs)
        Their product is the transpose of that `coef_`. The second has orthonormal rows, the
        strongest first.
    dual_gap_ : float
        A bound on how far the objective is above its minimum, as a share of the objective.
    n_iter_ : int
        The solver's iterations; 1 for a direct solve.
    path_ : Bunch or None
        The search for alpha, if there was one: `alphas`, `scores` (by `scoring`, or else minus the
        held-out mean of the loss), `ranks`, `residual_norms`, `nuclear_norms`, `singular_values`
        (a row for each alpha), and the `method` of validation. None with `alpha_per_target`.
    precision_ : str
        The arithmetic that was used.
    {Estimator}
    """

    _stored: ClassVar = {"_training": TRAINING, "classes_": DERIVED}
    _training: Training | Ensemble
    alpha_: Any = solved(lambda solution: solution.alpha)
    rank_: int = solved(lambda solution: len(solution.singular_values))
    factors_: tuple[FloatArray, FloatArray] = solved(lambda solution: solution.factors)
    dual_gap_: float = solved(lambda solution: solution.duality_gap)
    n_iter_: int = solved(lambda solution: len(solution.duality_gaps))
    path_: Bunch | None = solved(lambda solution: solution.path)

    def fit(
        self, X: Table, y: Any, sample_weight: ArrayLike | None = None, groups: Any = None
    ) -> Self:
        """Fit the model from scratch.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (n_samples, n_features)
            Read block by block, so it may be memory-mapped. A list of dicts is also a table.
        y : array of shape (n_samples,) or (n_samples, n_outputs)
            Class labels, a 0/1 matrix of labels, or regression targets. Of several regression
            targets, any may be missing in a row.
        sample_weight : array of shape (n_samples,), default=None
            A weight of 2 is the same as a repeated row, and 0 the same as no row.
        groups : array of shape (n_samples,), default=None
            Rows of one group are held out together. It is passed to the splitter in `cv`.
            Later calls of `partial_fit`, `forget` and `merge` keep the alpha that this chose.
        """
        settings = Settings.of(self)
        with unchanged_on_failure(self):
            layer = self._new_layer()
            X = layer._first_rows(X, y)
            reader = self._reader(settings, layer)
            if settings.needs_passes and Device.of(X) is not None:
                settings.refuse_conflicts(DEVICE)
            batch = read_anywhere(reader, layer._operations, self, X, y, sample_weight, groups)
            self._train(batch, layer, settings)
        return self

    @of_streams
    def forget(self, X: Table, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Remove rows that were learned, given with the targets and weights that they had.

        It refuses rows that the model can tell it has not learned; it cannot always tell. The
        hidden layer and its scaling stay as they are.
        """
        with suppress(NoWeightError), unchanged_on_failure(self):
            check_is_fitted(self)
            settings = Settings.of(self)
            if self._own_layer._form is TRANSFORMED:
                raise ValueError(
                    "forget cannot recognise rows that a transformer took whole, since it may give "
                    "them other features now. Fit the other rows afresh."
                )

            def without_batch(training: Training) -> Training:
                learned = training.resumed(settings, "forget").subtract(context, batch)
                return training.succeeded_by(settings, learned)

            if self._training.members[0].resumed(settings, "forget").has_faded:
                refuse_conflicts("forget", "half_life")
            reader = self._reader(settings, self._own_layer, is_whole=False)
            batch = reader.read(self, to_host(X), to_host(y), to_host(sample_weight), reset=False)
            with computing(settings.n_jobs, settings.verbose) as context:
                self._keep(self._training.each(without_batch))
        return self

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A stream's next result uses those of the readout; `fit` uses all."""
        with unchanged_on_failure(self):
            super().set_params(**params)
            is_stream = self.__sklearn_is_fitted__() and self._training.is_stream
            of_readout = parameters_of(self, Settings).keys() - {"n_jobs", "verbose"}
            if is_stream and params.keys() & of_readout:
                # They may be meant for fit, and else the next partial_fit names the fault.
                with suppress(ValueError):
                    settings = Settings.of(self)
                    self._keep(
                        self._training.each(lambda one: one.restarted(settings, "partial_fit"))
                    )
        return self

    def predict(self, X: Table) -> Any:
        """For each row its class, its 0/1 labels, or as many values as y had."""
        return self._outputs(X, "predict")

    def _partial_fit(self, X: Table, y: Any, weights: Any, declared: Targets | None) -> Self:
        settings = Settings.of(self)
        settings.refuse_conflicts("partial_fit")
        if declared is not None and settings.class_weight is not None:
            declared.class_factors(np.ones(declared.outputs), settings.class_weight, is_whole=True)
        with suppress(NoWeightError), unchanged_on_failure(self):
            is_first = not self.__sklearn_is_fitted__()
            layer = self._new_layer() if is_first else self._own_layer
            X = layer._first_rows(X, y) if is_first else X
            reader = self._reader(settings, layer, is_whole=False)
            batch = read_anywhere(reader, layer._operations, self, X, y, weights, reset=is_first)
            if is_first:
                self._train(batch, layer, settings)
            else:
                self._training = train_further(batch, layer, settings, self._training)
                layer._check_more_rows(batch)
            self._keep(self._training.each(lambda one: one.declare(declared)))
        return self

    def _reader(
        self, settings: Settings, layer: Layer, is_whole: bool = True, allows_missing: bool = True
    ) -> Reader:
        of_values = encode_incomplete_values if allows_missing else encode_values
        encode = encode_classes if isinstance(self, ClassifierMixin) else of_values
        check = partial(check_targets, settings.loss, settings.lists_quantiles)
        options = settings.n_jobs, settings.class_weight, is_whole
        return layer._adapted(Reader(encode, *options, half_life=settings.half_life, check=check))

    @property
    def _own_layer(self) -> Layer:
        layer: Layer = vars(self).get("layer_") or IdentityLayer()
        return layer

    def _new_layer(self) -> Layer:
        """One that the model may keep: unfitted, or a copy of a fitted one."""
        return IdentityLayer()

    def _train(self, source: Source, layer: Layer, settings: Settings) -> None:
        is_given = layer.__sklearn_is_fitted__()
        training, summary = train(source, layer, settings)
        if is_given:
            layer._check_more_rows(source)
        self._keep(training)
        set_columns(self, summary.columns)
        if not isinstance(layer, IdentityLayer):
            self.layer_ = layer
        if layer._form is not NUMBERS:  # a given layer has seen other rows, and its view counts
            for name in ("n_features_in_", layer._form.attribute):
                setattr(self, name, getattr(layer, name))

    def _keep(self, training: Training | Ensemble) -> None:
        self._training = training
        if isinstance(self, ClassifierMixin):
            self.classes_ = training.latest.targets.names

    def _restored(self, section: Section) -> None:
        self._keep(self._training)

    def _fitted_with(self) -> dict[str, Any]:
        return parameters_of(self._training.settings, Settings)

    def _outputs(self, X: Table, method: str) -> Any:
        solution = self._solution
        if method == "predict_proba" and solution.calibration is None:
            raise ValueError("The model was fitted with probability=False; fit it again.")
        if (device := Device.of(X)) is not None:
            return predict_on(device, self, self._own_layer, solution, X, method)
        return solution.head.apply(method, solution.scores(self._new_rows(X), self.n_jobs))

    def _new_rows(self, X: Table) -> Table:
        X = check_inputs(self, X, reset=False)
        if (layer := vars(self).get("layer_")) is not None:
            layer._check_new_rows(X)
        return X

    @property
    def _solution(self) -> Solution:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self._training.solved()

    @property
    def precision_(self) -> str:
        check_is_fitted(self)
        return self._training.latest.features.precision

    def __dir__(self) -> list[str]:
        """Notebooks read all that is listed, which must not solve a stream."""
        if not self.__sklearn_is_fitted__() or self._training.solution is not None:
            return list(super().__dir__())
        names = object.__dir__(self)
        return [name for name in names if not isinstance(getattr(type(self), name, None), property)]

    def __sklearn_is_fitted__(self) -> bool:
        return "_training" in vars(self)
