"""State that a forked child must renew."""

import os
from collections.abc import Callable


def after_fork(reset: Callable[[], None]) -> None:
    if hasattr(os, "register_at_fork"):  # Windows has no fork
        os.register_at_fork(after_in_child=reset)
