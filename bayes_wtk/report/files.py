"""Writing results without damaging what is there."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import pandas as pd

from bayes_wtk.data.atomic import FilePath, replacing


def write_text(path: FilePath, text: str) -> Path:
    """Replace the file at `path` in one step, so that a failure leaves the old one whole."""
    with replacing(Path(path)) as draft:
        draft.write_text(text, encoding="utf-8", newline="")
    return Path(path)


def write_csv(path: FilePath, table: pd.DataFrame) -> Path:
    """Write `table` so that a spreadsheet shows its text as text, and runs none as a formula."""
    safe = table.map(_as_text).rename(columns=_as_text)
    return write_text(path, safe.to_csv(index=False, lineterminator="\n"))


def _as_text(cell: Any) -> Any:
    if not isinstance(cell, str) or not cell.startswith(("=", "+", "-", "@", "\t", "\r")):
        return cell
    # A label such as -1 is a harmless number, and keeps its spelling.
    return cell if cell[0] in "+-" and cell[1:].replace(".", "", 1).isdecimal() else f"'{cell}"
