"""Refuses a job that cannot fit, before its work starts."""

import os
from contextlib import suppress
from pathlib import Path

_CGROUPS = Path("/sys/fs/cgroup")


class InsufficientMemoryError(MemoryError, ValueError):
    """The settings ask for more memory than there is: a wrong value as much as a lack of memory."""


def _fields(path: Path) -> dict[str, int]:
    lines = (line.split() for line in path.read_text().splitlines())
    return {words[0].rstrip(":"): int(words[1]) for words in lines}


def _cgroup_headroom(root: Path, membership: str) -> list[int]:
    """What each control group above this process still allows, counting cached files as free."""
    headroom = []
    for line in membership.splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers == "":
            top, names = root, ("memory.max", "memory.current", "inactive_file")
        elif "memory" in controllers.split(","):
            top = root / "memory"
            names = ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file")
        else:
            continue
        relative = Path(group.lstrip("/"))
        for folder in (top / part for part in (relative, *relative.parents)):
            with suppress(OSError, ValueError):  # absent, or "max"
                limit, used = (int((folder / name).read_text()) for name in names[:2])
                stat = _fields(folder / "memory.stat")
                cached = stat.get(names[2], 0) + stat.get(names[2].replace("inactive", "active"), 0)
                headroom.append(limit - used + cached)
    return headroom


def available_memory() -> int | None:
    """Bytes, within any container's limit, or None where the system does not say."""
    import psutil

    amounts = []
    with suppress(OSError):  # on a Linux without /proc
        system = psutil.virtual_memory()
        # macOS keeps little memory free, and compresses any that is not wired when it must.
        amounts.append(system.total - system.wired if psutil.MACOS else system.available)
    with suppress(AttributeError):  # on Windows
        amounts.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with suppress(OSError, ValueError):
        amounts += _cgroup_headroom(_CGROUPS, Path("/proc/self/cgroup").read_text())
    return min(amounts, default=None)


def require_memory(needed: float, purpose: str, remedy: str) -> None:
    available = available_memory() if needed > 32e6 else None
    if available is not None and needed > available:
        raise InsufficientMemoryError(
            f"{purpose} needs about {needed / 1e9:,.1f} GB of memory, but only "
            f"{available / 1e9:,.1f} GB is available. {remedy}"
        )
