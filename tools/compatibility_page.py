"""Prints docs/compatibility.md, from the table by which randnet refuses settings.

python tools/compatibility_page.py > docs/compatibility.md
"""

import re

from randnet._runtime.compatibility import CONFLICTS

PAGE = """\
<!-- Written by tools/compatibility_page.py from python/randnet/_runtime/compatibility.py. -->
# Settings that do not combine

Nothing in the first column of a row goes with anything in its second. Such a pair raises a
`ValueError` that names both, and the model stays as it was. A parameter without a value stands for
any value but its default, and `alpha=0` also stands for a list that holds 0.

| This | cannot go with | Why, and what to do |
|---|---|---|
{rows}

Some limits depend on the input or on an earlier fit, and are not in the table:

- [Dask](scaling.md) and the [studies](study.md) take no missing targets, and `study.local_search`
  needs the plain layer.
- A [device](devices.md) runs only the plain layer and the readouts, and only in the float types
  that it has.
- [Your own activation or transformer](networks.md#your-own-units) has no `save` file and no
  export, and does not run on a device.
- A [stream](scaling.md) keeps its precision. After a fit with groups or windows, it also keeps
  its penalty.
"""
# A setting with its value, a value, a name with a dot or an underscore, or a phrase of one word.
CODE = re.compile(r"\w+=(?:'\w+'|\w+(?:\(\w+\))?)|'\w+'|\w+(?:[._]\w+)+|^\w+$")


def marked(text: str) -> str:
    return CODE.sub(r"`\g<0>`", text)


def page() -> str:
    rows = []
    for groups, explanation in CONFLICTS.items():
        cells = [", ".join(map(marked, group)) for group in groups]
        rows.append(f"| {' | '.join(cells)} | {marked(explanation)} |")
    return PAGE.format(rows="\n".join(rows))


if __name__ == "__main__":
    print(page(), end="")
