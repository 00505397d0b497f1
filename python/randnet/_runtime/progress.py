"""Progress bars for the stages that the core reports."""

from typing import Any


class StageBars:
    """Shows one bar at a time. Called with a stage, its steps done, and its steps or 0."""

    def __init__(self) -> None:
        self._bar: Any = None
        self._stage: tuple[str, int] | None = None

    def __call__(self, stage: str, done: int, total: int) -> None:
        if (stage, total) != self._stage or done < self._bar.n:
            from tqdm.auto import tqdm

            self.close()
            self._bar = tqdm(desc=stage, total=total or None)
            self._stage = (stage, total)
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
