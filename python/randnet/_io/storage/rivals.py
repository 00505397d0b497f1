"""The fitted state of sparse ELM and SRC, as sections of a file."""

from typing import Any

import numpy as np

from randnet._data.targets import Classes
from randnet._estimators.sparse_elm import SparseELMClassifier
from randnet._estimators.src import SRCClassifier
from randnet._io.storage.sections import Section, Writer
from randnet._io.storage.stages import read_class_numbers, read_targets, write_targets
from randnet._io.storage.tables import read_table, write_table

# The attributes that the sections stand for.
OF_SPARSE_ELM = (
    "dual_coef_",
    "classes_",
    "precision_",
    "support_",
    "support_vectors_",
    "gamma_",
    "n_iter_",
    "coef_",
)
OF_SRC = ("dictionary_", "classes_", "dictionary_classes_", "n_iter_")


def _write_classes(out: Writer, model: SparseELMClassifier | SRCClassifier) -> dict[str, Any]:
    return write_targets(out / "targets", Classes(model.classes_))


def _read_classes(section: Section, model: SparseELMClassifier | SRCClassifier) -> int:
    model.classes_ = read_targets(section.section("targets"), "classes").names
    section.require(len(model.classes_) > 1, "targets", "need two classes")
    return len(model.classes_)


def write_sparse_elm(
    out: Writer, model: SparseELMClassifier, resumable: bool | None
) -> dict[str, Any]:
    arrays = {
        "positions": model.support_.astype(np.int64),
        "vectors": model.support_vectors_,
        "dual_coef": model.dual_coef_,
    }
    if hasattr(model, "coef_"):
        arrays["coef"] = model.coef_
    numbers = {"gamma": float(model.gamma_), "iterations": int(model.n_iter_)}
    return {
        "precision": model.precision_,
        "targets": _write_classes(out, model),
        "support": {**(out / "support").named(**arrays), **numbers},
    }


def read_sparse_elm(section: Section, model: SparseELMClassifier) -> None:
    classes = _read_classes(section, model)
    outputs = 1 if classes == 2 else classes
    model.precision_ = section.choice("precision", "float64", "float32")
    support = section.section("support")
    model.support_ = support.array("positions", np.int64, None).astype(np.intp)
    rows = len(model.support_)
    model.support_vectors_ = support.array("vectors", None, rows, model.n_features_in_)
    model.dual_coef_ = support.floats("dual_coef", outputs, rows)
    model.gamma_, model.n_iter_ = support.size("gamma"), support.integer("iterations", 1)
    if "coef" in support:
        model.coef_ = support.floats("coef", outputs, model.layer_._map.width)


def write_src(out: Writer, model: SRCClassifier, resumable: bool | None) -> dict[str, Any]:
    place = out / "dictionary"
    classes = place.named(classes=model.dictionary_classes_.astype(np.int64))
    return {
        "targets": _write_classes(out, model),
        "dictionary": {"rows": write_table(place / "rows", model.dictionary_), **classes},
    }


def read_src(section: Section, model: SRCClassifier) -> None:
    classes, dictionary = _read_classes(section, model), section.section("dictionary")
    count = len(dictionary.array("classes", np.int64, None))
    model.dictionary_ = rows = read_table(dictionary, "rows", count, model.n_features_in_)
    is_sound = count > 0 and rows.dtype == np.float64 and abs(rows).max() <= 1 + 1e-9
    dictionary.require(is_sound, "rows", "should be one or more rows of unit length")
    model.dictionary_classes_ = read_class_numbers(dictionary, "classes", count, classes)
    model.n_iter_ = 1
