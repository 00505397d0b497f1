import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import convolve

from randnet import RandomLayer


def draw(images, units=60):
    layer = RandomLayer(
        units,
        weights="pairs",
        weight_scale=0.5,
        image_shape=images.shape[1:],
        input_scaling=None,
        random_state=0,
    )
    return layer.fit(images.reshape(len(images), -1), np.arange(len(images)) % 2)


def assert_runs_between(layer, pair):
    inputs = pair.reshape(2, -1) @ layer.weights_ + layer.bias_
    assert_allclose(np.abs(inputs), 0.5)
    assert_allclose(inputs[0], -inputs[1])


@pytest.mark.parametrize(("shape", "shaped"), [((16, 24), True), ((8, 20), False)])
def test_a_unit_is_a_patch_of_the_difference_of_its_pair(shape, shaped):
    pair = np.random.default_rng(0).normal(size=(2, *shape))
    layer, difference = draw(pair), pair[1] - pair[0]
    blurred = convolve(difference, np.outer([1, 2, 1], [1, 2, 1]), mode="nearest")
    assert_runs_between(layer, pair)
    for unit in layer.weights_.T.reshape(-1, *shape):
        rows, columns = np.nonzero(unit)
        patch = np.s_[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
        assert unit[patch].size <= unit.size / 4
        expected = blurred[patch] - blurred[patch].mean() if shaped else difference[patch]
        cosine = np.vdot(unit[patch], expected) / np.linalg.norm(unit) / np.linalg.norm(expected)
        assert abs(cosine) == pytest.approx(1, abs=1e-12)


def test_images_that_differ_only_in_brightness_are_still_told_apart():
    pair = np.stack([np.zeros((20, 20)), np.ones((20, 20))])
    assert_runs_between(draw(pair), pair)


def test_patches_favour_the_region_of_most_contrast():
    pair = np.random.default_rng(0).normal(size=(2, 20, 20))
    pair[:, :, 10:] *= 0.01
    covered = (draw(pair, 400).weights_ != 0).reshape(20, 20, -1)
    assert covered[:, :10].sum() > 3 * covered[:, 10:].sum()


def test_widths_nest():
    images = np.random.default_rng(0).normal(size=(30, 16, 16))
    assert_array_equal(draw(images, 20).weights_, draw(images, 50).weights_[:, :20])


def test_refuses_identical_images():
    with pytest.raises(ValueError, match="different inputs"):
        draw(np.ones((4, 16, 16)))
