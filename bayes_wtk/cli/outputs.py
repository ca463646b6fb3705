"""The files that the commands write."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayes_wtk.data.atomic import check_writable, replacing

NOT_CONVERGED = 1


class ReportOutputs(NamedTuple):
    page: Path
    csv: str | None  # the start of the tables' paths
    model: Path | None

    def table(self, name: str) -> Path:
        return Path(f"{str(self.csv).removesuffix('.csv')}-{name}.csv")

    @property
    def paths(self) -> list[Path]:
        names = () if self.csv is None else ("scores", "weights", "forecast")
        return [self.page, *map(self.table, names), *([] if self.model is None else [self.model])]


def check_outputs(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    """Raise unless each output can be written, and is a file of its own."""
    taken = {path.resolve() for path in inputs}
    for path in outputs:
        if path.resolve() in taken:
            raise ValueError(f"{path} is also an input or another output. Choose another name.")
        taken.add(path.resolve())
        check_writable(path)


@contextmanager
def drafts() -> Iterator[Callable[[Path], Path]]:
    """Give a draft for each output. None replaces its file until all are complete."""
    with ExitStack() as stack:
        yield lambda path: stack.enter_context(replacing(path))


def with_unlogged(forecasts: pd.DataFrame, is_logged: bool) -> pd.DataFrame:
    """Add to the forecasts of a target such as log(sales) their values in the column's units."""
    if not is_logged:
        return forecasts
    logged = forecasts.loc[:, forecasts.columns.isin(["prediction", "lower", "upper"])]
    return pd.concat([forecasts, np.exp(logged).rename(columns="exp({})".format)], axis="columns")
