"""A page as plain data, and its HTML: one file, with no script and no request."""

from __future__ import annotations

import base64
import io
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import ClassVar

import jinja2
import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure

from bayes_wtk.report.style import PANEL_SIZE, write

_MAX_TABLE_ROWS = 200
_PACKAGES = ("bayes-wtk", "pymc", "nutpie", "arviz", "numba", "pandas", "scikit-learn", "numpy")


@dataclass(frozen=True)
class Finding:
    """One of the opening statements. A warning is something that undermines the others."""

    topic: str
    text: str
    is_warning: bool = False


@dataclass(frozen=True)
class Table:
    """Columns of text, then columns of numbers. `marked` rows stand out; the index is not shown."""

    kind: ClassVar[str] = "table"
    frame: pd.DataFrame
    n_text_columns: int = 1
    marked: Sequence[bool] = ()
    folded_under: str = ""

    @property
    def rows(self) -> list[list[str]]:
        shown = self.frame.head(_MAX_TABLE_ROWS).itertuples(index=False)
        return [[write(cell) for cell in row] for row in shown]

    def shortened(self, n_open: int = 12) -> list[Table]:
        """Return the table or, if it is long, its first rows and the rest folded."""
        if len(self.frame) <= 1.5 * n_open:
            return [self]
        first, rest = (
            replace(self, frame=self.frame.iloc[rows], marked=self.marked[rows])
            for rows in (slice(n_open), slice(n_open, None))
        )
        return [first, replace(rest, folded_under=f"{len(rest.frame):,} more rows")]


@dataclass(frozen=True)
class Image:
    description: str
    source: str
    is_wide: bool
    phone_source: str | None

    @classmethod
    def of(cls, figure: Figure, description: str) -> Image:
        """Render `figure`. For phones, a wide one is laid out again, unless it has panels."""
        width, height = figure.get_size_inches()
        source, is_wide, phone_source = _svg(figure), bool(width > 1.5 * PANEL_SIZE[0]), None
        if is_wide and len(figure.axes) == 1:
            figure.set_size_inches(PANEL_SIZE[0], height)
            phone_source = _svg(figure)
        return cls(description, source, is_wide, phone_source)


@dataclass(frozen=True)
class Images:
    kind: ClassVar[str] = "images"
    images: Sequence[Image]
    folded_under: str = ""


type Block = str | Table | Images


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


def render(
    title: str,
    subtitle: str,
    findings: Sequence[Finding],
    notes: Sequence[str],
    sections: Sequence[Section],
) -> str:
    """Return the page's HTML. Sections without blocks are left out; all text is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bayes_wtk.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    return environment.get_template("page.html").render(
        title=title,
        subtitle=subtitle,
        findings=[*findings, Finding("Data", " ".join(notes))] if notes else findings,
        sections=[section for section in sections if section.blocks],
        versions=", ".join(f"{name} {version(name)}" for name in _PACKAGES),
    )


def _svg(figure: Figure) -> str:
    buffer = io.BytesIO()
    # Text stays text, so the browser's fonts draw the scripts that matplotlib's lack.
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer, format="svg", metadata={"Date": None})
    # A hundredth of a point is as fine as any screen or printer, and saves a third of the bytes.
    svg = re.sub(rb"(?m)^([ML] -?\d+\.\d\d)\d*( -?\d+\.\d\d)\d* $", rb"\1\2", buffer.getvalue())
    return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()
