"""Writing results without damaging what is there."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

type FilePath = str | os.PathLike[str]


def check_writable(path: Path) -> None:
    """Raise now if `write_text(path, ...)` would fail later."""
    if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
        raise ValueError(f"Cannot write {path}: it is a folder, or not a writable file.")
    try:
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise ValueError(f"Cannot write in the folder {path.parent}: {error.strerror}.") from error


def write_text(path: FilePath, text: str) -> Path:
    """Replace the file at `path` in one step, so that a failure leaves the old one whole."""
    path = Path(path)
    check_writable(path)
    target = path.resolve()
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".") as folder:
        draft = Path(folder, target.name)
        draft.write_text(text, encoding="utf-8", newline="")
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    return path


def write_csv(path: FilePath, table: pd.DataFrame) -> Path:
    """Write `table` so that a spreadsheet shows its text as text, and runs none as a formula."""
    safe = table.map(_as_text).rename(columns=_as_text)
    return write_text(path, safe.to_csv(index=False, lineterminator="\n"))


def _as_text(cell: Any) -> Any:
    if not isinstance(cell, str) or not cell.startswith(("=", "+", "-", "@", "\t", "\r")):
        return cell
    # A label such as -1 is a harmless number, and keeps its spelling.
    return cell if cell[0] in "+-" and cell[1:].replace(".", "", 1).isdecimal() else f"'{cell}"
