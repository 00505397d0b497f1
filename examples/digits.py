"""Train the nuclear-norm network on handwritten digits, with no tuning."""

import time

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import randnet

X, y = load_digits(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

start = time.perf_counter()
model = randnet.ELMClassifier(random_state=0).fit(X_train, y_train)
seconds = time.perf_counter() - start

randnet.show_config()
print(f"\nFitted {len(X_train):,} digits with {model.n_hidden_} hidden units in {seconds:.2f} s.")
print(f"Chose alpha = {model.alpha_:.3g} by {model.path_.method}, and rank {model.rank_}.")
print(f"Relative duality gap: {model.dual_gap_:.1e}")
print(f"Test accuracy: {model.score(X_test, y_test):.1%}")
