import doctest
import pkgutil
from importlib import import_module
from importlib.util import find_spec

import pytest
from sklearn.kernel_approximation import RBFSampler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

import randnet
from randnet import (
    ELMClassifier,
    ELMRegressor,
    LayerChain,
    LayerUnion,
    RandomLayer,
    ReadoutClassifier,
    ReadoutRegressor,
    TableLayer,
    TransformerLayer,
)

DEFAULTS = [RandomLayer(), ELMClassifier(), ELMRegressor(), ReadoutClassifier(), ReadoutRegressor()]
VARIANTS = [ELMClassifier(40, penalty="rank"), ELMRegressor(100, penalty="ridge", direct_link=True)]
VARIANTS += [LayerUnion([RandomLayer(9), RandomLayer(5, activation="relu")])]
VARIANTS += [ELMRegressor(layer=[RandomLayer(30), RandomLayer(20, activation="relu")])]
VARIANTS += [LayerChain([RandomLayer(9), RandomLayer(5)]), TransformerLayer(RBFSampler())]
VARIANTS += [ELMClassifier(layer=RBFSampler(gamma=0.1))]
DEFAULTS += [TableLayer(), ELMClassifier(layer="table"), ELMRegressor(layer="table")]


@parametrize_with_checks(DEFAULTS + VARIANTS)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", DEFAULTS, ids=str)
def test_column_names(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


def test_docstring_examples():
    modules = pkgutil.walk_packages(randnet.__path__, "randnet.")
    names = ["randnet", *(module.name for module in modules)]
    names = [name for name in names if "._core" not in name]
    # A module without examples may need a package that is not installed.
    names = [name for name in names if ">>>" in find_spec(name).loader.get_source(name)]
    results = [doctest.testmod(import_module(name)) for name in names]
    assert sum(result.attempted for result in results) > 20
    assert sum(result.failed for result in results) == 0
