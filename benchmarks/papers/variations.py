"""Look-alikes of the MNIST variations of Larochelle et al. (2007), made by their recipe."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.ndimage import affine_transform

from benchmarks.data import Arrays
from benchmarks.papers import datasets
from benchmarks.papers.run import Run

Images = NDArray[np.uint8]

# A patch whose grey levels deviate less than this is too plain to be a background.
_LEAST_DEVIATION = 0.05 * 255


@dataclass(frozen=True)
class Variation:
    train: Arrays
    validation: Arrays
    test: Arrays


def rotated(images: Images, random: np.random.Generator) -> Images:
    centre = (np.array(images.shape[1:]) - 1) / 2
    result = np.empty_like(images)
    angles = random.uniform(0, 2 * np.pi, len(images))
    for image, out, cos, sin in zip(images, result, np.cos(angles), np.sin(angles), strict=True):
        turn = np.array([[cos, -sin], [sin, cos]])
        affine_transform(image, turn, centre - turn @ centre, output=out, order=1)
    return result


def patches(photographs: Images, count: int, side: int, random: np.random.Generator) -> Images:
    windows = sliding_window_view(photographs, (side, side), axis=(1, 2))
    found = []
    while sum(map(len, found)) < count:
        drawn = windows[tuple(random.integers(size, size=4096) for size in windows.shape[:3])]
        found.append(drawn[drawn.std(axis=(1, 2)) >= _LEAST_DEVIATION])
    return np.concatenate(found)[:count]


def make(run: Run, name: str) -> Variation:
    """Pixels in 0..1. Every variation has the same digits in the same parts."""
    images, labels = datasets.digits(run)
    ends = np.cumsum((800, 200, 700) if run.quick else (10_000, 2_000, 50_000))
    random = np.random.default_rng(0)
    chosen = random.permutation(len(images))[: ends[-1]]
    images, labels = images[chosen], labels[chosen]
    if name.endswith("rot"):
        images = rotated(images, random)
    if name == "bg-rand":
        images = np.maximum(images, random.integers(256, size=images.shape, dtype=np.uint8))
    elif name.startswith("bg-img"):
        behind = patches(datasets.photographs(run), len(images), images.shape[1], random)
        images = np.maximum(images, behind)
    X = images.reshape(len(images), -1) / np.float32(255)
    return Variation(*zip(np.split(X, ends[:-1]), np.split(labels, ends[:-1]), strict=True))
