import re
from pathlib import Path


def test_the_readmes_code_runs(capsys):
    text = (Path(__file__).parents[1] / "README.md").read_text("utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), {})
    assert float(capsys.readouterr().out.split()[0]) > 0.97
