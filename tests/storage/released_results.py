"""What is recorded of a released model. It uses public names, so every release runs it."""

from contextlib import suppress

METHODS = ("predict", "predict_proba", "decision_function", "transform")
ATTRIBUTES = ("alpha_", "rank_", "coef_", "intercept_", "feature_importances_")


def outputs(model, X):
    """Those that exports and released results have, so not a regressor's latent signals."""
    names = METHODS[:-1] if hasattr(model, "predict") else METHODS
    return {name: getattr(model, name)(X) for name in names if hasattr(model, name)}


def details(model, X):
    """The fitted attributes, the search for alpha and the intervals."""
    found = {name: getattr(model, name) for name in ATTRIBUTES if hasattr(model, name)}
    if path := getattr(model, "path_", None):
        found |= {"path_alphas": path.alphas, "path_ranks": path.ranks}
    if hasattr(model, "predict_interval"):
        with suppress(ValueError):  # a model that held out no rows has none
            found["interval"] = model.predict_interval(X, 0.8)
    return found
