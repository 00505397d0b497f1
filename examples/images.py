"""Shapes on patches of a photograph, classified from raw bytes. It writes images.png."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_sample_image
from sklearn.feature_extraction.image import extract_patches_2d
from sklearn.model_selection import train_test_split

from randnet import ELMClassifier

rng, count, side = np.random.default_rng(0), 4000, 28
pictures = extract_patches_2d(
    load_sample_image("china.jpg"), (side, side), max_patches=count, random_state=0
)
names, kinds = np.array(["ring", "square", "diamond"]), rng.integers(3, size=count)
for picture, kind in zip(pictures, kinds, strict=True):
    steps = np.indices((side, side)) - rng.uniform(9, 18, (2, 1, 1))
    distances = np.linalg.norm(steps, ord=(2, np.inf, 1)[kind], axis=0)
    picture[np.abs(distances - rng.uniform(5, 8)) < 0.8] = rng.integers(256, size=3)

X, X_test, y, y_test = train_test_split(pictures, names[kinds], random_state=0)
model = ELMClassifier(layer="image", random_state=0).fit(X, y)
print(f"Accuracy on {len(X_test)} new pictures: {model.score(X_test, y_test):.3f}")

figure, (top, bottom) = plt.subplots(2, 8, figsize=(7, 2.2), layout="constrained")
for panel, picture, name in zip(top, X_test, model.predict(X_test[:8]), strict=False):
    panel.imshow(picture)
    panel.set_title(name, fontsize=9)
for panel, weights in zip(bottom, model.layer_.filters_[1:], strict=False):
    panel.imshow(0.5 + weights / (2 * np.abs(weights).max()))
for panel in figure.axes:
    panel.set_axis_off()
figure.savefig("images.png", dpi=90)
