"""Any scikit-learn transformer as a layer."""

import pickle
import subprocess
import sys

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.kernel_approximation import Nystroem, RBFSampler
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    KBinsDiscretizer,
    Normalizer,
    OneHotEncoder,
    StandardScaler,
)

import randnet.dask
from randnet import (
    ELMClassifier,
    ELMRegressor,
    RandomLayer,
    SparseELMClassifier,
    merge,
    save,
    to_c,
    to_onnx,
)

RNG = np.random.default_rng(0)
X = RNG.normal(size=(1200, 4))
Y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] / 2 + 0.1 * RNG.normal(size=len(X))
TABLE = pd.DataFrame(X, columns=list("abcd"))


def ridge_on(layer, **settings):
    return ELMRegressor(layer=layer, penalty="ridge", alpha=0.3, **settings)


def test_nystroem_with_every_row_is_kernel_ridge():
    model = ridge_on(Nystroem(gamma=0.5, n_components=200), fit_intercept=False)
    exact = KernelRidge(0.3, kernel="rbf", gamma=0.5).fit(X[:200], Y[:200])
    assert_allclose(model.fit(X[:200], Y[:200]).predict(X), exact.predict(X), atol=1e-7)


@pytest.mark.parametrize("given", [X, TABLE, X.tolist()], ids=["array", "frame", "lists"])
@pytest.mark.parametrize(
    "transformer",
    [
        Nystroem(n_components=40, random_state=0),
        KBinsDiscretizer(strategy="uniform"),
        make_pipeline(StandardScaler(), FunctionTransformer(np.sin)),
        make_pipeline(PCA(3), RandomLayer(400, random_state=0)),
        PCA(3).set_output(transform="pandas"),
    ],
    ids=["dense", "sparse", "stateless end", "mixed", "frames out"],
)
def test_it_is_ridge_on_its_features_in_any_container(transformer, given):
    model, H = ridge_on(transformer).fit(given, Y), clone(transformer).fit_transform(X)
    H = H.toarray() if sparse.issparse(H) else np.asarray(H)
    assert (model.n_features_in_, model.n_hidden_) == (4, H.shape[1])
    assert_allclose(model.predict(given), Ridge(0.3).fit(H, Y).predict(H), atol=1e-7)
    assert_allclose(model.layer_.transform(given), H, atol=1e-10)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(given), model.predict(given))


def test_a_frame_of_numbers_is_an_array_to_one_that_ignores_names():
    weights = np.arange(len(X)) % 3
    a, b = (ridge_on(PCA(2)).fit(rows, Y, weights) for rows in (X, TABLE))
    assert_allclose(a.contributions(X[:2], X[:9]), b.contributions(TABLE[:2], TABLE[:9]), atol=1e-6)


def test_one_that_works_in_place_leaves_x_alone():
    rows = 3 * X + 1
    copying, in_place = (
        ridge_on(make_pipeline(StandardScaler(copy=copies), PCA(3))).fit(rows, Y)
        for copies in (True, False)
    )
    assert_array_equal(rows, 3 * X + 1)
    assert_allclose(in_place.predict(rows), copying.predict(rows), atol=1e-10)


def test_a_pipeline_is_fitted_if_all_its_stateful_steps_are():
    texts, labels = ["good and fine", "bad and poor", "fine work", "poor work"] * 5, [1, 0] * 10
    given = make_pipeline(TfidfVectorizer(), Normalizer()).fit([*texts, "rare"])
    assert (
        "rare" in ELMClassifier(layer=given).fit(texts, labels).layer_.transformer_[0].vocabulary_
    )
    half = make_pipeline(FrozenEstimator(StandardScaler().fit(X)), PCA(2), Normalizer())
    assert ridge_on(half).fit(X, Y).n_hidden_ == 2


@pytest.mark.parametrize("as_given", [np.asarray, pd.DataFrame])
def test_dask_predicts_with_one_that_refuses_zeros(as_given):
    model = ridge_on(FunctionTransformer(np.log)).fit(as_given(np.exp(X)), Y)
    found = randnet.dask.predict(model, da.from_array(np.exp(X), chunks=300))
    assert_allclose(found.compute(), model.predict(np.exp(X)), atol=1e-10)


def test_python_exits_while_a_thread_is_in_a_nested_call():
    script = """
import threading, numpy as np, randnet
from sklearn.preprocessing import FunctionTransformer
X, started = np.random.default_rng(0).normal(size=(20_000, 50)), threading.Event()
inner = randnet.RandomLayer(500).fit(X)
def features(rows):
    if len(rows) > 64:
        started.set()
    return inner.transform(rows)
model = randnet.ELMRegressor(layer=FunctionTransformer(features))
threading.Thread(target=model.fit, args=(X, X[:, 0]), daemon=True).start()
started.wait()
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=300)


def test_an_array_goes_through_in_blocks():
    sizes = []
    ridge_on(FunctionTransformer(lambda rows: sizes.append(len(rows)) or rows)).fit(
        np.tile(X, (20, 1)), np.tile(Y, 20)
    )
    assert 0 < max(sizes) <= 1024


def test_columns_by_name_texts_and_missing_values(tmp_path):
    table = TABLE.assign(kind=np.where(X[:, 3] > 0, "up", "down"))
    columns = make_column_transformer((OneHotEncoder(), ["kind"]), (Nystroem(), list("abc")))
    model = ELMRegressor(layer=columns, random_state=0).fit(table, Y + (X[:, 3] > 0))
    assert model.score(table, Y + (X[:, 3] > 0)) > 0.95
    assert list(model.feature_names_in_) == list(table)
    with pytest.raises(ValueError, match="took whole"):
        model.forget(table[:5], Y[:5])
    with pytest.raises(TypeError, match="ColumnTransformer"):
        save(model, tmp_path / "model")
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(table), model.predict(table))
    assert np.less(*model.predict_interval(table)).all()

    texts, labels = ["good and fine", "bad and poor", "fine work", "poor work"] * 5, [1, 0] * 10
    assert ELMClassifier(layer=TfidfVectorizer()).fit(texts, labels).predict(["poor"]) == [0]

    imputed = ridge_on(SimpleImputer()).fit(X, Y)
    assert_allclose(imputed.predict(np.full((1, 4), np.nan)), Y.mean(), atol=1e-10)


@pytest.mark.parametrize("given", [X, TABLE], ids=["array", "frame"])
def test_streams_forget_and_merge(given):
    first = ridge_on(Nystroem(n_components=40), random_state=0).partial_fit(given[:500], Y[:500])
    whole = ridge_on(first.layer_).fit(given, Y)
    second = pickle.loads(pickle.dumps(ridge_on(first.layer_).fit(given[500:], Y[500:])))
    assert_allclose(merge([first, second]).predict(given), whole.predict(given), atol=1e-8)
    first.partial_fit(given[500:], Y[500:]).forget(given[:500], Y[:500])
    assert_allclose(first.predict(given), second.predict(given), atol=1e-8)
    with pytest.raises(ValueError, match="transformer"):
        merge([first, ridge_on(Nystroem(n_components=40), random_state=1).fit(given, Y)])


def test_lists_draws_dask_losses_and_sparse_elm():
    kernel = Nystroem(n_components=60, random_state=0)
    assert (
        ELMRegressor(layer=[kernel, "table"], random_state=0).fit(TABLE, Y).score(TABLE, Y) > 0.95
    )
    draws = ELMRegressor(layer=kernel, n_estimators=2).fit(X, Y)
    a, b = pickle.loads(pickle.dumps(draws)).layer_.layers_
    with pytest.raises(ValueError, match="needs as many draws"):
        ELMRegressor(layer=a, n_estimators=2).fit(X, Y)
    assert not np.allclose(a.transformer_.components_, b.transformer_.components_)
    assert ELMClassifier(layer=kernel, loss="log_loss").fit(X, Y > 0).score(X, Y > 0) > 0.9
    assert SparseELMClassifier(layer=kernel).fit(X, Y > 0).score(X, Y > 0) > 0.85
    local = ridge_on(RBFSampler(), random_state=0).fit(X, Y)
    spread = randnet.dask.fit(clone(local), da.from_array(X, chunks=300), Y)
    assert_allclose(spread.predict(X), local.predict(X), atol=1e-8)
    assert_allclose(local.contributions(X[:3], X[:20]).sum(axis=1), local.predict(X[:3]), atol=1e-5)


def test_a_fitted_one_is_used_as_it_is_and_rows_without_weight_are_absent():
    given = PCA(2).fit(X[:50])
    for model in (ridge_on(given), clone(ridge_on(FrozenEstimator(given)))):
        assert_array_equal(model.fit(X, Y).layer_.transformer_.mean_, given.mean_)
    model = ridge_on(given).fit(X, Y)
    before = model.predict(X)
    given.fit(X[50:])
    assert_array_equal(model.predict(X), before)
    weighted = ridge_on(PCA(2)).fit(X, Y, np.arange(len(X)) < 50)
    assert_allclose(weighted.layer_.transformer_.mean_, X[:50].mean(axis=0))


@pytest.mark.parametrize("beside", [[], [RandomLayer(5)]], ids=["alone", "in a list"])
def test_a_supervised_one_gets_the_targets_and_a_warning(beside):
    select = make_pipeline(StandardScaler(), SelectKBest(f_regression, k=1))
    with pytest.warns(UserWarning, match="learns from the targets"):
        model = ridge_on([select, *beside] if beside else select).fit(X, X[:, 2] + Y / 10)
    own = model.layer_.layers_[0] if beside else model.layer_
    assert own.transformer_[-1].get_support(True) == [2]
    ridge_on(FrozenEstimator(own.transformer_)).fit(X, Y)  # as the warning advises


@pytest.mark.parametrize("given", [X, TABLE], ids=["array", "frame"])
def test_it_is_refused_by_name(given, tmp_path):
    model = ridge_on(PCA(2)).fit(given, Y)
    with pytest.raises(TypeError, match=r"PCA.*joblib"):
        save(model, tmp_path / "model")
    for export in (to_c, to_onnx):
        with pytest.raises(ValueError, match="PCA is Python code"):
            export(model)
    assert not hasattr(model, "feature_importances_")
    with pytest.raises(ValueError, match=r"returned NaN|contains NaN"):
        model.set_params(layer=FunctionTransformer(lambda rows: rows * np.nan)).fit(given, Y)
    assert model.layer_.transformer_.n_components_ == 2


def test_faults_of_the_transformer_are_named():
    with pytest.warns(UserWarning, match="other values alone"):
        ridge_on(FunctionTransformer(lambda rows: rows - rows.mean(axis=0))).fit(X, Y)
    with pytest.raises(ValueError, match="layer must be"):
        ridge_on(Ridge()).fit(X, Y)
    with pytest.raises(ValueError, match="frozen but not fitted"):
        ridge_on(FrozenEstimator(PCA())).fit(X, Y)
    with pytest.raises(ValueError, match="was fitted on"):
        ridge_on([PCA().fit(TABLE), RandomLayer(5)]).fit(TABLE[list("dcba")], Y)
    with pytest.raises(ValueError, match="same order"):
        ridge_on(FunctionTransformer(np.sin)).fit(TABLE, Y).predict(TABLE[list("dcba")])
    with pytest.raises(ValueError, match="by their positions"):
        ridge_on(make_column_transformer((PCA(), ["a"])), n_estimators=2).fit(TABLE, Y)
