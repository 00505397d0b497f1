"""Writes a file whole or not at all."""

import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]


def checked_path(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must be a str or a Path; got {type(path).__name__}.")
    checked = Path(path)
    if checked.is_dir():
        raise IsADirectoryError(f"{str(checked)!r} is a folder; give the name of a file.")
    if checked.exists() and not checked.is_file():
        raise ValueError(f"{str(checked)!r} is not a regular file.")
    return checked


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` once it is complete and on disk."""
    target = checked_path(path).resolve()  # a symbolic link stays one
    if not target.parent.is_dir():
        raise FileNotFoundError(f"The folder {str(target.parent)!r} does not exist.")
    temporary = target.with_name(f".randnet-{secrets.token_hex(8)}.tmp")
    # A model may hold training rows, so a private file must stay private throughout.
    # On Windows the mode only says "read-only", and such a file could not be cleaned up.
    keeps_mode = os.name == "posix" and target.exists()
    kept_mode = stat.S_IMODE(target.stat().st_mode) if keeps_mode else None
    mode = 0o666 if kept_mode is None else 0o600
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if kept_mode is not None:
            temporary.chmod(kept_mode)
        temporary.replace(target)
    except OSError as error:
        if error.filename is None:
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        with suppress(OSError):  # it is gone, or could never be made
            temporary.unlink()
