import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

DOCS = Path(__file__).parents[1] / "docs"
# A block of code, and the block of output that follows it, if there is one.
STEP = re.compile(r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)
DECIMAL = re.compile(r"\d+\.\d+")


def assert_same_output(printed, shown):
    """Another CPU's rounding may move a decimal by one in its last place, and nothing else."""
    assert DECIMAL.sub("#", printed) == DECIMAL.sub("#", shown)
    for found, expected in zip(DECIMAL.findall(printed), DECIMAL.findall(shown), strict=True):
        last_place = 10.0 ** -len(expected.partition(".")[2])
        assert float(found) == pytest.approx(float(expected), abs=1.5 * last_place), printed


@pytest.mark.parametrize("name", ["tutorial.md", "index.md"])
def test_a_page_prints_and_draws_what_it_shows(name, capsys, monkeypatch, tmp_path):
    page = (DOCS / name).read_text("utf-8")
    figures = []

    def show():
        figures.append(plt.gcf())
        plt.close()

    plt.close("all")  # which other tests have left
    plt.switch_backend("Agg")
    monkeypatch.setattr(plt, "show", show)
    monkeypatch.chdir(tmp_path)

    steps, names = STEP.findall(page), {}
    assert sum(bool(shown) for _, shown in steps) == page.count("```text") > 0
    for code, shown in steps:
        exec(code, names)
        assert_same_output(capsys.readouterr().out, shown)

    pictures = re.findall(r"^!\[.*\]\((.*)\)$", page, re.MULTILINE)
    assert len(figures) == len(pictures)
    assert all(figure.axes for figure in figures)
    assert all((DOCS / picture).is_file() for picture in pictures)
