"""The command that measures the manual's figures again, and rewrites their tables."""

import importlib
import re
from pathlib import Path

import pytest

import randnet

ROOT = Path(__file__).parents[1]
PAGE = """Before.

<!-- figures: stream -->
| old |
<!-- end -->

<!-- figures: broken -->
| kept |
<!-- end -->
"""


@pytest.fixture
def command(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    return importlib.import_module("benchmarks.__main__")


def test_the_manual_has_one_block_for_each_part(command):
    text = "".join(page.read_text("utf-8") for page in (ROOT / "docs").glob("*.md"))
    assert sorted(re.findall(r"<!-- figures: (\S+) -->", text)) == sorted(command.PARTS)
    for name in command.PARTS:
        page = command.pages.page_of(name, ROOT / "docs")
        assert f"*Part `{name}`: release " in page.read_text("utf-8")


def test_a_part_rewrites_its_own_block_and_a_failed_one_nothing(command, monkeypatch, tmp_path):
    pytest.importorskip("resource", reason="the benchmark of streams needs it")
    parts = {
        "broken": command.Part("scaling stream --rows 1"),
        "stream": command.Part(
            "scaling stream --rows 500 --chunk 100 --width 16", {"OMP_NUM_THREADS": "1"}
        ),
    }
    monkeypatch.setattr(command, "PARTS", parts)
    (page := tmp_path / "page.md").write_text(PAGE)
    with pytest.raises(SystemExit, match=r"keep their earlier tables: broken$"):
        command.main(["--docs", str(tmp_path)])

    text, (before, after) = page.read_text(), PAGE.split("| old |\n")
    assert text.startswith(before + "\n| Stream | 500 x 20, width 16, float64 |\n| --- | --- |\n")
    assert text.endswith(".*\n\n" + after)
    assert f"|\n\n*Part `stream`: release {randnet.__version__} on " in text
    assert "threads: 1;" in text


@pytest.mark.parametrize(
    ("text", "printed", "cause"),
    [
        (PAGE, "nothing\n", "printed no table"),
        (PAGE.replace("<!-- end -->", "", 1), "| new |\n", "but have 0"),
        (PAGE + PAGE, "| new |\n", "but have 2"),
    ],
    ids=["no table", "no end", "two blocks"],
)
def test_a_page_is_left_alone_if_a_table_or_a_marker_is_missing(
    command, tmp_path, text, printed, cause
):
    (page := tmp_path / "page.md").write_text(text)
    with pytest.raises(ValueError, match=cause):
        command.pages.rewrite("stream", printed, tmp_path)
    assert page.read_text() == text
