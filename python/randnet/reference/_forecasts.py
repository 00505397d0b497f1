"""Twins of cpp/forecast: one window's smoothing, and the effects of its covariates."""

from typing import Any

import numpy as np

RATES = np.array([0.01, 0.04, 0.1, 0.2, 0.35, 0.55, 0.8, 1])


def _shares(errors: Any, count: float) -> Any:
    shares = (errors.min() / errors) ** count
    return shares / shares.sum()


def seasonal_part(past: Any, season: int, horizon: int) -> Any:
    """Of a past without missing steps."""
    steps = len(past)
    means = np.convolve(past, np.ones(season) / season, "valid")
    left = past - np.append(np.full(season - 1, means[0]), means)
    profile, guesses, seen = np.zeros((season, 4)), np.zeros((steps + horizon, 4)), np.zeros(steps)
    for t in range(steps + horizon):
        guesses[t] = profile[t % season] - profile.mean(axis=0)
        if t < steps:
            seen[t] = left[t] - profile[:, 0].mean()
            gains = np.maximum([0, 0.25, 0.55, 1], 1 / (t // season + 1))
            profile[t % season] += gains * (left[t] - profile[t % season])
    weights = (1 - 2 / max(steps, 4 * season)) ** np.arange(steps - season)[::-1]
    earlier, later = guesses[season:steps], seen[season:, None]
    slopes = np.clip(weights @ (earlier * later) / (weights @ earlier**2), 0, 1)
    shares = _shares(weights @ (later - slopes * earlier) ** 2, min(weights.sum() / 4, 10))
    guesses[:season] = profile - profile.mean(axis=0)
    return guesses @ (np.minimum(1.3 * slopes, 1) * shares)


def levels(past: Any) -> Any:
    """After each step."""
    paths = np.full((len(past), len(RATES)), past[0])
    for t in range(1, len(past)):
        paths[t] = paths[t - 1] + np.maximum(RATES, 1 / (t + 1)) * (past[t] - paths[t - 1])
    errors = ((past[1:, None] - paths[:-1]) ** 2).sum(axis=0)
    return paths @ _shares(errors, min(len(past) / 4, 20))


def effects(past: Any, covariates: Any, lag: int) -> Any:
    """Without other series to lean on."""
    own, others = (part[lag : len(past)] - part[: len(past) - lag] for part in (past, covariates))
    own, others = own.clip(*np.array([-4, 4]) * np.abs(own).mean()), others - others.mean(axis=0)
    gram = others.T @ others
    found = covariates @ np.linalg.solve(gram + 0.02 * np.diag(np.diag(gram)), others.T @ own)
    return found - found[: len(past)].mean()


def base_forecast(
    past: Any, covariates: Any, seasons: list[int], horizon: int
) -> tuple[Any, float]:
    """With its scale."""
    steps = len(past)
    explained = effects(past, covariates, seasons[0] if seasons else 1)
    for season in seasons:
        explained += seasonal_part(past - explained[:steps], season, horizon)
    left = past - explained[:steps]
    errors = np.abs(left[1:] - levels(left)[:-1])
    weights = (1 - 1 / max(1.5 * horizon, 24)) ** np.arange(steps - 1)[::-1]
    scale = (0.9 * np.average(errors, weights=weights) + 0.1 * errors.mean()) * (
        1 + 2 / (steps - 1)
    )
    return levels(left)[-1] + explained[steps:], scale
