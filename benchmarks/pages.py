"""Puts what a benchmark printed between the marker comments of its part in the manual."""

import re
from pathlib import Path

_TABLE = re.compile(r"(?:^\|.*\|\n)+", re.MULTILINE)
_FACT = re.compile(r"^ *([\w -]+): (.+)$", re.MULTILINE)


def _block_of(part: str) -> re.Pattern[str]:
    """It cannot run on into another part's block, should its own end marker be lost."""
    start = re.escape(f"<!-- figures: {part} -->\n")
    return re.compile(f"(?<={start})(?:(?!<!--).)*(?=<!-- end -->)", re.DOTALL)


def page_of(part: str, docs: Path) -> Path:
    block = _block_of(part)
    pages = [page for page in docs.glob("*.md") for _ in block.finditer(page.read_text("utf-8"))]
    if len(pages) != 1:
        raise ValueError(
            f"The pages in {docs} must have one block from '<!-- figures: {part} -->' to "
            f"'<!-- end -->', but have {len(pages)}."
        )
    return pages[0]


def _caption(part: str, printed: str) -> str:
    """From the lines of `print_machine`."""
    facts = dict(_FACT.findall(printed))
    return (
        f"*Part `{part}`: release {facts['randnet']} on {facts['CPU']}; "
        f"kernels: {facts['kernels'].partition(';')[0]}; threads: {facts['threads'].split()[0]}; "
        f"NumPy {facts['numpy']}, SciPy {facts['scipy']}, scikit-learn {facts['scikit-learn']}.*\n"
    )


def rewrite(part: str, printed: str, docs: Path) -> None:
    tables = _TABLE.findall(printed)
    if not tables:
        raise ValueError(f"The part {part} printed no table.")
    page = page_of(part, docs)
    block = "\n".join(["", *tables, _caption(part, printed), ""])
    text = _block_of(part).sub(lambda _: block, page.read_text("utf-8"))
    page.write_text(text, "utf-8", newline="\n")
