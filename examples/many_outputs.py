"""A hundred noisy outputs that share three hidden signals: where low rank beats ridge."""

import numpy as np

from randnet import ELMRegressor

rng = np.random.default_rng(0)
X = rng.normal(size=(1400, 10))
signal = np.tanh(X @ rng.normal(size=(10, 3)) / 3) @ rng.normal(size=(3, 100))
Y = signal + 2 * rng.normal(size=signal.shape)

for penalty in ("ridge", "nuclear", "rank"):
    model = ELMRegressor(300, penalty=penalty, random_state=0).fit(X[:400], Y[:400])
    error = np.mean((model.predict(X[400:]) - signal[400:]) ** 2)
    print(f"{penalty:>8}: rank {model.rank_:3}, squared error against the signal {error:.3f}")
