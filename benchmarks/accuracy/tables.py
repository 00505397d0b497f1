"""The defaults against the usual models, by 5-fold cross-validation on tables."""

import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import RidgeClassifierCV, RidgeCV
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from benchmarks.data import REGRESSION_SETS, load_uci, uci_names
from benchmarks.report import print_details, print_table
from randnet import ELMClassifier, ELMRegressor

_ALPHAS = np.logspace(-6, 3, 19)


def _models(regression: bool) -> dict[str, Any]:
    """The rivals get standardised inputs and targets where they need them."""

    def scaled(*steps: Any) -> Any:
        pipeline = make_pipeline(StandardScaler(), *steps)
        return (
            TransformedTargetRegressor(pipeline, transformer=StandardScaler())
            if regression
            else pipeline
        )

    elm, svm, boosting, mlp, ridge = (
        (ELMRegressor, SVR, HistGradientBoostingRegressor, MLPRegressor, RidgeCV)
        if regression
        else (ELMClassifier, SVC, HistGradientBoostingClassifier, MLPClassifier, RidgeClassifierCV)
    )
    return {
        "Plain layer": elm(random_state=0),
        "Table layer": elm(layer="table", random_state=0),
        "SVM": scaled(svm()),
        "Boosting": boosting(random_state=0),
        "MLP": scaled(mlp(random_state=0)),
        "Nystroem": scaled(Nystroem(n_components=512, random_state=0), ridge(_ALPHAS)),
    }


def run(folder: Path) -> None:
    for regression in (False, True):
        models = _models(regression)
        folds = (KFold if regression else StratifiedKFold)(5, shuffle=True, random_state=0)
        names = [name for name in uci_names(folder) if (name in REGRESSION_SETS) == regression]
        scores, seconds = np.zeros((2, len(names), len(models)))
        for row, name in enumerate(names):
            X, y = load_uci(folder, name)
            for column, (label, model) in enumerate(models.items()):
                with warnings.catch_warnings():
                    warnings.filterwarnings("ignore", "The least populated class")
                    if not label.endswith("layer"):
                        warnings.simplefilter("ignore")
                    start = time.process_time()
                    scores[row, column] = cross_val_score(
                        model, X, y, cv=folds, error_score="raise"
                    ).mean()
                    seconds[row, column] = time.process_time() - start
        cell = "{:.3f}".format if regression else lambda score: f"{100 * score:.1f}"
        header = [f"{'R²' if regression else 'Accuracy, %'} on {len(names)} sets", *models]
        by_set = zip(names, scores, strict=True)
        print_details(header, [[name, *map(cell, row)] for name, row in by_set])
        shortfalls = scores.max(axis=1, keepdims=True) - scores
        print_table(
            header,
            [
                ["mean", *map(cell, scores.mean(axis=0))],
                ["furthest behind the best model", *map(cell, shortfalls.max(axis=0))],
                ["CPU seconds in all", *(f"{total:.0f}" for total in seconds.sum(axis=0))],
            ],
        )
