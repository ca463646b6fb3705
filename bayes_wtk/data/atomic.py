"""Replacing a file without damaging what is there."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

type FilePath = str | os.PathLike[str]


def check_writable(path: Path) -> None:
    """Raise now if `replacing(path)` would fail later."""
    if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
        raise ValueError(f"Cannot write {path}: it is a folder, or not a writable file.")
    try:
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise ValueError(f"Cannot write in the folder {path.parent}: {error.strerror}.") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a draft to write. It replaces `path` in one step, unless writing it fails."""
    check_writable(path)
    target = path.resolve()
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".") as folder:
        draft = Path(folder, target.name)
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written)  # or a power cut could keep the new name and lose the contents
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
