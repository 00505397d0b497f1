"""Runs the code of docs/tutorial.md, and saves each figure it shows as the page's next picture."""

import contextlib
import re
import tempfile
from pathlib import Path
from unittest import mock

import matplotlib.pyplot as plt
from PIL import Image

DOCS = Path(__file__).resolve().parents[1] / "docs"


def main() -> None:
    page = (DOCS / "tutorial.md").read_text()
    pictures = iter(re.findall(r"^!\[.*\]\((.*)\)$", page, re.MULTILINE))

    def save_figure() -> None:
        path = DOCS / next(pictures)
        plt.savefig(path, dpi=100)
        plt.close()
        # A palette makes the file several times smaller.
        with Image.open(path) as picture:
            small = picture.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)
        small.save(path, optimize=True)

    plt.switch_backend("Agg")
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        plt.rc_context({"figure.figsize": (6, 3.4)}),
        mock.patch.object(plt, "show", save_figure),
    ):
        exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})


if __name__ == "__main__":
    main()
