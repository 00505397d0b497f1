"""How the cells of a table become the numbers that exported code takes."""

from dataclasses import dataclass

import numpy as np

from randnet._data.cells import Cells, cells_of_texts
from randnet._data.inputs import FloatArray
from randnet._runtime import core


@dataclass(frozen=True)
class TextInputs:
    """In `columns`, an input is the position of a text among `texts`, or -1. NaN is missing."""

    columns: list[int]
    texts: list[str]  # sorted

    def coded(self, table: Cells, rows: slice) -> FloatArray:
        X = np.column_stack([column[rows] for column in table.cell_columns]).astype(np.float64)
        codes = {cell: code for code, cell in enumerate(cells_of_texts(self.texts).tolist())}
        for k in self.columns:
            X[:, k] = [cell if np.isnan(cell) else codes.get(cell, -1) for cell in X[:, k].tolist()]
        return np.where(np.isfinite(X) & (X >= core.FIRST_TEXT_CELL), np.nan, X)
