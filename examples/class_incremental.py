"""Learns classes two at a time from frozen embeddings, and ends as if it had seen all at once.

The embeddings here come from a small network that was trained on the digits 0 to 3 only. Those of a
pretrained image or text model take their place unchanged.
"""

from collections.abc import Callable

import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_digits
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

from randnet import ELMClassifier

Array = NDArray[np.float64]


def pretrain(images: Array, digits: NDArray[np.int64]) -> Callable[[Array], Array]:
    network = MLPClassifier((96,), learning_rate_init=0.01, tol=0.01, random_state=0)
    network.fit(images, digits)
    return lambda new: np.maximum(new @ network.coefs_[0] + network.intercepts_[0], 0)


def main() -> None:
    images, digits = load_digits(return_X_y=True)
    train, test, y, y_test = train_test_split(images / 16, digits, stratify=digits, random_state=0)
    embed = pretrain(train[y < 4], y[y < 4])
    X, X_test = embed(train), embed(test)

    # One scale for all columns, because some vary only once later classes arrive. With a fixed
    # alpha and no probabilities, the model keeps no sample of the rows.
    settings = {"penalty": "ridge", "alpha": 1.0, "probability": False}
    model = ELMClassifier(500, input_scaling="global", random_state=0, **settings)
    descent = SGDClassifier(random_state=0)

    print("Accuracy on the classes seen so far\nclasses  randnet  gradient descent")
    curves = []
    for last in range(1, 10, 2):
        new, seen = np.isin(y, [last - 1, last]), y_test <= last
        model.partial_fit(X[new], y[new])
        descent.partial_fit(X[new], y[new], classes=np.arange(10))
        scores = [learner.score(X_test[seen], y_test[seen]) for learner in (model, descent)]
        print(f" 0 to {last}  {scores[0]:7.3f}  {scores[1]:16.3f}")
        curves.append(scores)

    ax = plt.subplots(figsize=(5, 2.8), layout="tight")[1]
    ax.plot(range(2, 11, 2), curves, "o-", label=["randnet", "gradient descent"])
    ax.set(xlabel="classes seen", ylabel="accuracy on them", xticks=range(2, 11, 2), ylim=(0, 1.05))
    ax.legend()
    plt.savefig("class_incremental.png", dpi=90)

    at_once = ELMClassifier(layer=model.layer_, **settings).fit(X, y)
    difference = np.abs(model.decision_function(X_test) - at_once.decision_function(X_test)).max()
    print(f"Largest difference from the scores of one fit on all rows: {difference:.0e}")

    model.forget(X[y == 7], y[y == 7])
    print(f"Classes after forgetting the sevens: {model.classes_}")


if __name__ == "__main__":
    main()
