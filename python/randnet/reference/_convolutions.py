"""The series layer and the image layer, for one case, from the parts of a fitted map."""

from itertools import groupby, product
from typing import Any

import numpy as np

from randnet.reference._features import Array


def _bounded(pooled: Any, parts: dict[str, Any]) -> Array:
    values = np.ravel(pooled)[: len(parts["gain"])]
    return np.asarray(np.tanh(parts["gain"] * (values - parts["centre"])))


def _describe(is_above: Any) -> list[float]:
    runs = [len(list(run)) for value, run in groupby(is_above) if value]
    count, above = len(is_above), sum(runs)
    lead = np.sum(0.5 - np.flatnonzero(is_above) / count) / (above + 1)
    return [above / count, lead, max(runs, default=0) / count, len(runs) / count]


def series_features(series: Array, parts: dict[str, Any]) -> Array:
    """`series` has a row for each channel."""
    levels = np.rint(((series.T - parts["offset"]) * parts["scale"]).clip(-(2**40), 2**40))
    pooled = np.empty((len(parts["spans"]), 4, 2, 16))
    for block, mix in enumerate(parts["mixes"]):
        span, dilation = int(parts["spans"][block]), int(parts["dilations"][block])
        signal = levels @ mix if span else np.diff(levels @ mix)
        if span > 1:
            padded = np.pad(signal, (span // 2, span // 2 - 1), "edge")
            signal = np.rint(np.correlate(padded, np.ones(span)) / span)
        margin = 0 if parts["overhangs"][block] else min(4 * dilation, (len(signal) - 1) // 2)
        for k, kernel in product(range(2), range(16)):
            weights = np.zeros(8 * dilation + 1)
            weights[::dilation] = parts["weights"][block, kernel::16]
            responses = np.correlate(np.pad(signal, 4 * dilation, "edge"), weights)
            is_above = responses > parts["thresholds"][block, 16 * k + kernel]
            pooled[block, :, k, kernel] = _describe(is_above[margin : len(signal) - margin])
    return _bounded(pooled, parts)


def image_features(image: Array, parts: dict[str, Any]) -> Array:
    """`image` has the shape (height, width, channels)."""
    shrink, side = parts["shrink"], parts["side"]
    height, width = (size // shrink for size in image.shape[:2])
    blocks = image[: height * shrink, : width * shrink].reshape(height, shrink, width, shrink, -1)
    pixels = (blocks.mean(axis=(1, 3)) - parts["offset"]) * parts["scale"]
    responses = np.empty((height - side + 1, width - side + 1, parts["filters"].shape[1]))
    for top, left in np.ndindex(responses.shape[:2]):
        patch = pixels[top : top + side, left : left + side].ravel()
        contrast = np.sqrt(patch.var() + parts["least_variance"])
        responses[top, left] = patch @ parts["filters"] / contrast
    down, across = (
        [slice(int(first), int(end)) for first, end in zip(edges[:-2], edges[2:], strict=True)]
        for edges in (parts["tops"], parts["lefts"])
    )
    pooled = [
        np.maximum(sign * responses[rows, columns] - parts["threshold"], 0).mean(axis=(0, 1))
        for rows, columns, sign in product(down, across, (1, -1))
    ]
    terms = np.sqrt(pooled).ravel()[parts["sources"].astype(np.intp)]
    return _bounded((terms * parts["signs"]).sum(axis=1), parts)
