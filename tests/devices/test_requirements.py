import array_api_strict as xp
import numpy as np
import pytest

from randnet import ReadoutRegressor


def test_an_old_numpy_is_named(monkeypatch):
    X = xp.ones((5, 2), device=xp.Device("device1"))
    monkeypatch.setattr(np, "__version__", "2.0.2")
    with pytest.raises(ImportError, match=r"NumPy 2\.1 or later.*randnet\[device\]"):
        ReadoutRegressor().fit(X, np.arange(5))
