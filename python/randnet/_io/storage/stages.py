"""The fitted state of each stage, as sections of a file. docs/file-format.md is the specification.

The names in quotes are the format, and stay as they are when the classes behind them change.
"""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import Bunch

from randnet._data.inputs import FloatArray, Table
from randnet._data.sample import Sample
from randnet._data.targets import Calibration, Classes, Labels, Targets, Values, missing_mask
from randnet._io.storage.sections import Section, Writer, write_number
from randnet._io.storage.tables import (
    read_labels,
    read_strings,
    read_table,
    write_labels,
    write_table,
)
from randnet._runtime import core
from randnet._training.choice import Choice
from randnet._training.learned import Learned
from randnet._training.residual_scale import ResidualScale
from randnet._training.solution import NO_FACTOR, Solution

_LABEL_DTYPES = sorted({np.dtype(code).name for code in "?bBhHiIqQefdg"})
_MOMENT_SCALARS = ("weight", "rounding", "residue")
_SPREAD_NUMBERS = ("intercept", "least", "most", "deviation", "rows")
_PATH_CURVES = ("alphas", "scores", "residual_norms", "nuclear_norms")


def read_classes(section: Section, key: str) -> Targets:
    names = read_labels(section.section(key))
    is_sorted = len(names) > 0 and np.all(names[:-1] < names[1:])
    section.require(is_sorted, key, "should be distinct and sorted")
    return Classes(names)


def write_targets(out: Writer, targets: Targets) -> dict[str, Any]:
    if isinstance(targets, Classes):
        return {"kind": "classes", "classes": write_labels(out / "classes", targets.names)}
    stored = {"count": targets.outputs, "columns": targets.columns, "unit": targets.unit}
    if isinstance(targets, Labels):
        return {"kind": "labels", "dtype": targets.dtype, **stored}
    return {"kind": "value" if targets.is_flat else "values", **stored}


def read_targets(section: Section, *kinds: str) -> Targets:
    kind = section.choice("kind", *kinds)
    if kind == "classes":
        return read_classes(section, "classes")
    # Some array has a number for each output, which bounds what may be allocated here.
    sizes = (array.size for array in section.arrays.values() if isinstance(array, np.ndarray))
    most = 1 if kind == "value" else max(sizes, default=0)
    names = np.arange(section.integer("count", 1, most))
    columns = tuple(read_strings(section, "columns")) if "columns" in section else None
    unit = section.get("unit", str) if "unit" in section else None
    if kind == "labels":
        return Labels(names, section.choice("dtype", *_LABEL_DTYPES), columns=columns)
    return Values(names, is_flat=kind == "value", columns=columns, unit=unit)


def write_readout(out: Writer, solution: Solution) -> dict[str, Any]:
    stored = out.named(
        intercept=solution.intercept,
        singular_values=solution.singular_values,
        dual_gaps=solution.duality_gaps,
    )
    stored |= _write_alpha(out, solution.alpha)
    stored["alpha_max"] = write_number(solution.alpha_max)
    stored["dual_gap"] = write_number(solution.duality_gap)
    if solution.right.size:
        stored["factors"] = (out / "factors").named(left=solution.left, right=solution.right)
    else:
        stored |= out.named(weights=solution.left)
    stored |= _write_calibration(out, solution.calibration) | _write_spread(
        out, solution.residual_scale
    )
    return stored | _write_path(out, solution.path)


def read_readout(section: Section, features: core.Features, targets: Targets) -> Solution:
    section.require(
        not isinstance(targets, Classes) or targets.outputs > 1, "weights", "need two classes"
    )
    outputs = 1 if targets.is_binary else targets.outputs
    singular_values = section.floats("singular_values", None)
    rank = len(singular_values)
    section.require(rank <= min(features.width, outputs), "singular_values", "are too many")
    if "factors" in section:
        factors = section.section("factors")
        left = factors.floats("left", features.width, rank)
        right = factors.floats("right", rank, outputs)
        section.require(rank > 0, "factors", "are empty")
    if "weights" in section or "factors" not in section:  # formats 1 and 2 have both
        weights = section.floats("weights", features.width, outputs)
        left, right = (left, right) if "factors" in section else (weights, NO_FACTOR)
    return Solution(
        features=features,
        targets=targets,
        # In the core's order, or every prediction would copy them.
        left=np.asfortranarray(left),
        right=np.asfortranarray(right),
        intercept=section.floats("intercept", outputs),
        singular_values=singular_values,
        calibration=_read_calibration(section, targets),
        alpha=_read_alpha(section, targets),
        alpha_max=section.number("alpha_max"),
        duality_gap=section.number("dual_gap"),
        duality_gaps=section.floats("dual_gaps", None, finite=False),
        path=_read_path(section),
        residual_scale=_read_spread(section, features, targets),
    )


def _write_alpha(out: Writer, alpha: float | FloatArray) -> dict[str, Any]:
    return (
        out.named(alphas=alpha) if isinstance(alpha, np.ndarray) else {"alpha": write_number(alpha)}
    )


def _read_alpha(section: Section, targets: Targets) -> float | FloatArray:
    return (
        section.floats("alphas", targets.outputs)
        if "alphas" in section
        else section.number("alpha")
    )


def _write_calibration(out: Writer, line: Calibration | None) -> dict[str, Any]:
    if line is None:
        return {}
    stored = (out / "calibration").named(slopes=line.slopes, offsets=line.offsets)
    return {"calibration": stored | ({"bend": line.bend} if line.bend else {})}


def _read_calibration(section: Section, targets: Targets) -> Calibration | None:
    if "calibration" not in section:
        return None
    section.require(not isinstance(targets, Values), "calibration", "needs a classifier")
    lines = section.section("calibration")
    slopes = lines.floats("slopes", None)
    counts = (1, targets.outputs) if isinstance(targets, Labels) else (1,)
    is_sound = len(slopes) in counts and np.all(slopes >= 0)
    lines.require(is_sound, "slopes", "are negative, or do not match the outputs")
    bend = lines.number("bend") if "bend" in lines else 0.0
    is_allowed = 0 <= bend < 1e6 and (bend == 0 or isinstance(targets, Classes))
    lines.require(is_allowed, "bend", "is out of range, or needs classes")
    return Calibration(slopes, lines.floats("offsets", len(slopes)), bend)


def _write_spread(out: Writer, spread: ResidualScale | None) -> dict[str, Any]:
    if spread is None:
        return {}
    arrays = {name: getattr(spread, name) for name in ("scales", "weights", "quantiles")}
    numbers = {name: getattr(spread, name) for name in _SPREAD_NUMBERS}
    return {"spread": (out / "spread").named(**arrays) | numbers}


def _read_spread(
    section: Section, features: core.Features, targets: Targets
) -> ResidualScale | None:
    if "spread" not in section:
        return None
    parts = section.section("spread")
    spread = ResidualScale(
        parts.floats("scales", targets.outputs),
        parts.floats("weights", features.width),
        parts.floats("quantiles", None),
        *map(parts.number, _SPREAD_NUMBERS),
    )
    sizes = np.hstack([spread.scales, spread.quantiles, spread.deviation, spread.rows - 0.99])
    is_sound = -700 < spread.least <= spread.most < 700 and np.isfinite(spread.intercept)
    is_sound = is_sound and len(spread.quantiles) > 0 and np.all((sizes >= 0) & (sizes < np.inf))
    section.require(is_sound and isinstance(targets, Values), "spread", "is out of range")
    return spread


def write_choice(out: Writer, choice: Choice) -> dict[str, Any]:
    return {
        **{name: getattr(choice, name) for name in ("penalty", "rank", "link_scale")},
        **({"lasts": choice.lasts} if choice.lasts < np.inf else {}),
        **_write_alpha(out, choice.alpha),
        **_write_calibration(out, choice.calibration),
        **_write_spread(out, choice.residual_scale),
        **_write_path(out, choice.path),
    }


def read_choice(section: Section, features: core.Features, targets: Targets) -> Choice:
    alpha = _read_alpha(section, targets)
    section.require(np.all(np.isfinite(alpha) & (alpha >= 0)), "alpha", "is out of range")
    section.require(section.size("link_scale") > 0, "link_scale", "should be positive")
    return Choice(
        section.choice("penalty", "nuclear", "ridge", "rank", None),
        alpha,
        section.integer("rank"),
        section.size("link_scale"),
        _read_calibration(section, targets),
        _read_spread(section, features, targets),
        _read_path(section),
        section.size("lasts") if "lasts" in section else np.inf,
    )


def _write_path(out: Writer, path: Bunch | None) -> dict[str, Any]:
    if path is None:
        return {}
    arrays = {key: path[key] for key in (*_PATH_CURVES, "ranks", "singular_values")}
    return {"path": {"method": path.method, **(out / "path").named(**arrays)}}


def _read_path(owner: Section) -> Bunch | None:
    if "path" not in owner:
        return None
    section = owner.section("path")
    ranks = section.array("ranks", np.int64, None)
    return Bunch(
        **{key: section.floats(key, len(ranks), finite=False) for key in _PATH_CURVES},
        ranks=ranks,
        singular_values=section.floats("singular_values", len(ranks), None, finite=False),
        method=section.get("method", str),
    )


def write_training(out: Writer, learned: Learned) -> dict[str, Any]:
    stored: dict[str, Any] = {
        "rows": int(learned.rows),
        "rescales": learned.rescales,
        "has_faded": learned.has_faded,
        "moments": _write_moments(out / "moments", learned.moments),
        **out.named(class_weights=learned.totals),
    }
    if learned.declared is not None:
        stored["declared_classes"] = write_labels(out / "declared_classes", learned.declared.names)
    if (choice := learned.choice) is not None:
        stored["choice"] = write_choice(out / "choice", choice)
    for name, rows in (("sample", learned.sample), ("gaps", learned.incomplete_rows)):
        if rows is not None:
            stored[name] = _write_sample(out / name, rows)
    return stored


def _write_sample(out: Writer, sample: Sample) -> dict[str, Any]:
    index = sample.index
    own_limits = np.array(index.own_limits, np.uint64)
    return {
        "limit": index.limit,
        "columns": sample.X.shape[1],
        **({} if index.sure_weight is None else {"sure_weight": index.sure_weight}),
        **out.named(own_limits=own_limits, keys=index.keys, weights=index.weights),
        "X": write_table(out / "X", sample.X),
        "y": write_table(out / "y", sample.y),
    }


def read_training(section: Section, features: core.Features, targets: Targets) -> Learned:
    totals = section.floats("class_weights", targets.outputs if isinstance(targets, Classes) else 0)
    section.require(np.all(totals >= 0), "class_weights", "are negative")
    declared = None
    if "declared_classes" in section:
        declared = read_classes(section, "declared_classes")
        is_known = isinstance(targets, Classes) and {*declared.names.tolist()} <= {
            *targets.names.tolist()
        }
        section.require(is_known, "declared_classes", "are not among the classes")
    learned = Learned(
        features=features,
        targets=targets,
        moments=_read_moments(section.section("moments"), features.width, targets.outputs),
        rows=section.integer("rows"),
        totals=totals,
        sample=_read_sample(section.section("sample"), targets, features.map)
        if "sample" in section
        else None,
        declared=declared,
        rescales="rescales" in section and section.get("rescales", bool),
        incomplete_rows=_read_gaps(section, targets, features.map),
        has_faded="has_faded" in section and section.get("has_faded", bool),
        choice=read_choice(section.section("choice"), features, targets)
        if "choice" in section
        else None,
    )
    lacks_gaps = (
        learned.sample
        and not learned.incomplete_rows
        and missing_mask(learned.sample.y) is not None
    )
    section.require(not lacks_gaps, "sample", "holds NaN, but there are no gaps")
    return learned


def _write_moments(out: Writer, moments: core.Moments) -> dict[str, Any]:
    parts = moments.to_arrays()
    body = ("gram", "cross") if "gram" in parts else ("features", "targets", "weights", "keys")
    names = ("feature_mean", "target_mean", "target_squares", *body)
    arrays = out.named(**{name: parts[name] for name in names})
    return {name: parts[name] for name in _MOMENT_SCALARS} | arrays


def _read_moments(section: Section, width: int, outputs: int) -> core.Moments:
    parts: dict[str, Any] = {
        **{name: section.size(name) for name in _MOMENT_SCALARS},
        "feature_mean": section.floats("feature_mean", width),
        "target_mean": section.floats("target_mean", outputs),
        "target_squares": section.floats("target_squares", outputs),
    }
    if "gram" in section:
        parts["gram"] = section.floats("gram", width * (width + 1) // 2)
        parts["cross"] = section.floats("cross", width, outputs)
    else:
        parts["keys"] = keys = section.array("keys", np.uint64, None)
        parts["features"] = section.floats("features", len(keys), width)
        parts["targets"] = section.floats("targets", len(keys), outputs)
        parts["weights"] = section.floats("weights", len(keys))
    return core.Moments(parts)


def _read_sample(section: Section, targets: Targets, feature_map: core.FeatureMap) -> Sample:
    keys, limit = section.array("keys", np.uint64, None), section.integer("limit", 0, 2**64 - 1)
    own = None
    if "own_limits" in section:
        own = section.array("own_limits", np.uint64, targets.strata)
    sure = section.size("sure_weight") if "sure_weight" in section else None
    weights = section.floats("weights", len(keys))
    section.require(np.all(weights > 0), "weights", "should be positive")
    if isinstance(targets, Classes):
        y = read_class_numbers(section, "y", len(keys), targets.outputs)
    else:
        y = read_table(section, "y", len(keys), targets.outputs, not isinstance(targets, Values))
        section.require(sparse.issparse(y) or not np.isinf(y).any(), "y", "holds infinity")
    section.fields.setdefault("columns", feature_map.inputs)
    columns = section.integer("columns", 1, 2**31 - 1)
    section.require(feature_map.takes(columns), "columns", "do not suit the layer")
    X = read_table(section, "X", len(keys), columns)
    try:
        return sample_from(targets, X, y, keys, weights, limit, own, sure)
    except ValueError:
        section.refuse("keys", "should ascend, up to the limit")


def _read_gaps(owner: Section, targets: Targets, feature_map: core.FeatureMap) -> Sample | None:
    if "gaps" not in owner:
        return None
    gaps = _read_sample(owner.section("gaps"), targets, feature_map)
    is_sound = (
        isinstance(targets, Values) and gaps.index.is_complete and missing_mask(gaps.y) is not None
    )
    owner.require(is_sound, "gaps", "should be all the rows that lack a regression target")
    return gaps


def sample_from(
    targets: Targets,
    X: Table,
    y: Table,
    keys: Any,
    weights: FloatArray,
    limit: int,
    own: Any,
    sure: float | None = None,
) -> Sample:
    """Format 1 sampled all rows alike, and has no `own` limits."""
    own = [limit] * targets.strata if own is None else own
    index = core.SampleIndex(keys, core.strata_of(targets.view(y)), weights, limit, own, sure)
    return Sample(index, targets, X, y)


def read_class_numbers(section: Section, key: str, rows: int, classes: int) -> Any:
    numbers = section.array(key, np.int64, rows)
    section.require(np.all((numbers >= 0) & (numbers < classes)), key, "names an unknown class")
    return numbers.astype(np.intp, copy=False)
