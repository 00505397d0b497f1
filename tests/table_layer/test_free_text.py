import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.sparse.linalg import svds
from sklearn.linear_model import Ridge

import randnet.dask
from export.runtimes import run_onnx
from optional import optional
from randnet import ELMRegressor, TableLayer, load, merge, save, to_c, to_onnx
from randnet._runtime import core
from table_layer.problems import classifier, regressor

pl = optional("polars")
LATIN = [
    "".join(letters)
    for letters in np.random.default_rng(0).choice(list("abcdefghijklmnop"), (200, 6))
]
HAN = [chr(0x4E00 + 2 * k) + chr(0x5E00 + 3 * k) for k in range(200)]
EFFECTS = np.random.default_rng(1).normal(size=200) / np.sqrt(8)


def reviews(rows=1500, seed=0, words=LATIN, space=" "):
    rng = np.random.default_rng(seed)
    chosen, size = rng.integers(200, size=(rows, 8)), rng.normal(size=rows)
    texts = [space.join(words[k] for k in row) for row in chosen]
    y = EFFECTS[chosen].sum(axis=1) + size / 2 + 0.2 * rng.normal(size=rows)
    return pd.DataFrame({"review": texts, "size": size}), y


@pytest.fixture(scope="module")
def model():
    return regressor().fit(*reviews())


def test_it_is_found_and_read(model):
    assert model.score(*reviews(seed=1)) > 0.88
    assert model.layer_.columns_["review"].startswith("text (")
    assert model.n_features_in_ == 2
    assert model.feature_importances_[0] > model.feature_importances_[1]
    table = reviews(20, seed=1)[0]
    found = model.contributions(table)
    assert_allclose(found.sum(axis=1), model.predict(table))
    assert_allclose(found[:, 1], table["size"] / 2, atol=0.25)


def test_a_script_without_spaces():
    model = regressor().fit(*reviews(words=HAN, space=""))
    assert model.score(*reviews(seed=1, words=HAN, space="")) > 0.7


def test_classes_with_the_log_loss_and_several_draws():
    (table, y), (new, new_y) = reviews(), reviews(seed=1)
    model = classifier(loss="log_loss", n_estimators=2).fit(table, np.digitize(y, [-0.5, 0.5]))
    assert model.score(new, np.digitize(new_y, [-0.5, 0.5])) > 0.75


def test_a_rows_own_target_does_not_reach_its_features(model):
    """Were it otherwise, the training rows would be fitted far better than new ones."""
    table, y = reviews()
    noise = np.random.default_rng(5).normal(size=len(y))
    fitted = regressor().fit(table, y + noise).predict(table)
    assert np.corrcoef(fitted - y, noise)[0, 1] < 0.25


def test_case_spacing_container_and_other_rows_change_nothing(model):
    table = reviews(50, seed=1)[0]
    expected = model.predict(table)
    shouted = table.assign(review=" " + table.review.str.upper().str.replace(" ", "  "))
    for same in (shouted, pl.from_pandas(table), table.astype({"review": "category"})):
        assert_allclose(model.predict(same), expected)
    assert_allclose(model.predict(table.iloc[7].to_dict()), expected[7])
    rows, y = reviews()
    turned = regressor().fit(pl.from_pandas(rows[::-1]), y[::-1])
    assert_allclose(turned.predict(table), expected, atol=1e-6)


@pytest.mark.parametrize(
    "cell", [None, "", "!!!", "unheard of", 5, "x" * 100_000], ids=lambda c: str(c)[:9]
)
def test_a_text_that_says_nothing_gets_a_usual_prediction(model, cell):
    assert (
        abs(model.predict([{"review": cell, "size": 0.0}, {"review": "a b", "size": 0}])[0]) < 0.6
    )


def test_a_column_that_is_all_missing(model):
    assert abs(model.predict(pd.DataFrame({"review": [np.nan], "size": [0.0]}))[0]) < 0.6


def test_words_that_tell_nothing_are_left_out_with_a_warning():
    table = reviews()[0]
    with pytest.warns(UserWarning, match="'review'.*tell nothing of the targets"):
        model = regressor().fit(table, np.sin(table["size"]))
    assert "use" in model.layer_.columns_["review"]
    assert "model_predict" in to_c(model)


def test_files_hold_no_text_and_go_on_learning(model, tmp_path):
    table, y = reviews(300, seed=1)
    save(model, tmp_path / "model", resumable=True)
    assert LATIN[0].encode() not in (tmp_path / "model").read_bytes()
    loaded, copy = load(tmp_path / "model"), pickle.loads(pickle.dumps(model))
    assert_array_equal(loaded.predict(table), model.predict(table))
    other = ELMRegressor(layer=copy.layer_).fit(table, y)
    merged = merge([ELMRegressor(layer=model.layer_).fit(*reviews()), other])
    assert_allclose(merged.predict(table), loaded.partial_fit(table, y).predict(table), atol=1e-5)
    assert_allclose(loaded.forget(table, y).predict(table), model.predict(table), atol=1e-5)


def test_dask_gives_the_local_fit(model):
    table, y = reviews()
    found = randnet.dask.fit(regressor(), dd.from_pandas(table, npartitions=3), y)
    assert_allclose(found.predict(table), model.predict(table), atol=1e-5)


def test_a_layer_alone():
    table, y = reviews(400)
    layer = TableLayer(60, random_state=0)
    assert layer.fit_transform(table, y).shape == layer.transform(table).shape


@pytest.mark.parametrize("export", [to_c, to_onnx])
def test_an_export_names_the_column(model, export):
    with pytest.raises(ValueError, match="Column 'review' of X is free text"):
        export(model)


def test_texts_that_recur_are_exported_as_levels():
    table, y = reviews(400)
    table = table.loc[np.repeat(table.index, 3)].assign(size=np.arange(1200.0) % 7)
    model = regressor().fit(table, np.repeat(y, 3))
    assert model.layer_.columns_["review"].startswith("text")
    with pytest.warns(UserWarning, match=r"words of the columns \['review'\]"):
        converted = to_onnx(model)
    table.iloc[0, 0] = ""
    found = run_onnx(converted, table[["size"]].to_numpy(), text=table[["review"]].to_numpy(object))
    assert_allclose(found["predict"], model.predict(table), atol=1e-9)


def test_the_scores_and_directions_against_independent_solvers(model):
    table, y = reviews()
    words, texts = model._column_readings[0].words, table.review.tolist()

    def mapped(weights, scores=0):
        known = words.terms, words.rarities
        return core.text_coordinates(core.Context(1), texts, *known, weights, scores)

    count = len(words.terms)
    columns = (np.eye(count, min(512, count - k), -k, np.float32) for k in range(0, count, 512))
    tf_idf = sparse.hstack([sparse.csr_array(mapped(part)) for part in columns]).tocsr()
    assert_allclose((tf_idf * tf_idf).sum(axis=1), 1, rtol=1e-4)

    *directions, scores = mapped(words.weights, 1).T
    best = svds(tf_idf, len(directions), return_singular_vectors=False, random_state=0)
    assert 0.8 < np.sum(np.square(directions)) / np.sum(best**2) <= 1.001
    each_fold = mapped(words.weights)[:, len(directions) :]
    held = np.isclose(each_fold[:, 0], scores, rtol=0, atol=1e-7)
    assert 0.09 < held.mean() < 0.16
    ridge = Ridge(0.5, fit_intercept=False).fit(tf_idf[~held], y[~held] - y.mean())
    assert abs(np.corrcoef(ridge.predict(tf_idf[held]), scores[held])[0, 1]) > 0.99
