import numpy as np

from randnet import ELMRegressor


def smooth(rows=1200, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 4))
    return X, np.sin(X[:, 0]) + X[:, 1] + X[:, 2] * X[:, 3] / 2 + random.normal(size=rows) / 10


def regressor(*width, **settings):
    return ELMRegressor(*width, random_state=0, **settings)


def held_out_r2(X, y, **arguments):
    return regressor().fit(X[:800], y[:800], **arguments).score(X[800:], y[800:])
