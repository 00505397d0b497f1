"""Free text as numbers; see cpp/features/text/text_model.hpp."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from randnet._data import spellings
from randnet._runtime import core
from randnet._state.fields import fitted_state, stored
from randnet._state.kinds import array, integer
from randnet._state.sections import Section

# Fewer texts are better told apart as levels. So are up to the second number, if they repeat.
_FEWEST_TEXTS, _MOST_LEVELS = 30, 100
# Two words, or a few characters of a script that has no spaces: Thai to Khmer, kana and Han.
_PHRASE = re.compile(r"[^\W\d]{2}\S*\s+\S*\w|\w\s+\S*[^\W\d]{2}|[\u0e00-\u17ff\u3040-\u9fff]{4}")


def is_free_text(texts: Sequence[str], rows: int) -> bool:
    """Of a column's distinct texts, which so many rows have between them."""
    are_many = len(texts) > _MOST_LEVELS or rows < 2 * len(texts) >= 2 * _FEWEST_TEXTS
    return are_many and 2 * sum(_PHRASE.search(text[:200]) is not None for text in texts) > len(
        texts
    )


@fitted_state
class TextModel:
    terms: NDArray[np.uint32] = stored(array("terms", dtype=np.uint32))
    rarities: NDArray[np.float32] = stored(array("terms", dtype=np.float32))
    weights: NDArray[np.float32] = stored(array("terms", None, dtype=np.float32))
    scores: int = stored(integer(0, 2**16))

    def _restored(self, section: Section) -> None:
        section.require(np.all(self.terms[:-1] < self.terms[1:]), "terms", "should ascend")
        section.require(self.width >= max(self.scores, 1), "weights", "have too few columns")

    @classmethod
    def fitted(
        cls, context: core.Context, cells: NDArray[Any], texts: dict[float, str], rows: core.Dataset
    ) -> "TextModel | None":
        """`cells` are the column's in `rows`. They are hashes, so sorting shuffles their texts."""
        distinct, places = np.unique(cells, return_inverse=True)
        known = np.isin(distinct, list(texts))
        own = [spellings.folded(texts[cell]) for cell in distinct[known].tolist()]
        places = np.where(known, np.cumsum(known) - 1, -1)[places]
        found = core.fit_text_model(context, own, places.tolist(), rows)
        return found and cls(*found)

    @property
    def width(self) -> int:
        return int(self.weights.shape[1] - (core.TEXT_FOLDS - 1) * self.scores)

    def coordinates(
        self, context: core.Context, values: Sequence[Any], cells: NDArray[Any]
    ) -> NDArray[np.float32]:
        """A row for each value, which is NaN if its cell is."""
        texts = [spellings.folded(str(value)) for value in values]
        found = core.text_coordinates(
            context, texts, self.terms, self.rarities, self.weights, self.scores
        )
        found[np.isnan(cells)] = np.nan
        return found

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TextModel) and all(
            ours is theirs or np.array_equal(ours, theirs)
            for ours, theirs in zip(vars(self).values(), vars(other).values(), strict=True)
        )

    def __hash__(self) -> int:
        return hash(self.weights.shape)
