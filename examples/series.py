"""Three-axis recordings of unequal length, classified as they are. It writes series.png."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import train_test_split

from randnet import ELMClassifier

# A made-up machine: a worn bearing clicks, and a bent shaft sways at twice its rate of turning.
rng = np.random.default_rng(0)
STATES = ("healthy", "worn bearing", "bent shaft")


def recording(state: str) -> np.ndarray:
    turns = np.arange(rng.integers(150, 300)) * rng.uniform(0.15, 0.25) + rng.uniform(0, 7)
    axes = np.array([np.sin(turns), np.cos(turns), 0 * turns]) + rng.normal(0, 0.3, (3, len(turns)))
    if state == "worn bearing":
        axes[2] += 1.2 * (rng.random(len(turns)) < 0.04)
    if state == "bent shaft":
        axes[0] += 0.3 * np.sin(2 * turns)
    return axes


states = rng.choice(STATES, 600)
X, X_test, y, y_test = train_test_split([*map(recording, states)], states, random_state=0)
model = ELMClassifier(layer="series", random_state=0).fit(X, y)
print(f"Accuracy on {len(X_test)} new recordings: {model.score(X_test, y_test):.3f}")

figure, panels = plt.subplots(3, figsize=(7, 4), sharex=True, layout="constrained")
for panel, state in zip(panels, STATES, strict=True):
    case = X_test[list(y_test).index(state)]
    chance = model.predict_proba([case])[0, list(model.classes_).index(state)]
    panel.plot(case.T, linewidth=0.8)
    panel.set_title(f"{state}: given a probability of {chance:.2f}", fontsize=10)
figure.savefig("series.png", dpi=90)
