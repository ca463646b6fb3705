"""Several methods on one table, or on one set of labelled series."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from bayes_wtk.data.atomic import FilePath
from bayes_wtk.data.estimator import TableEstimator
from bayes_wtk.evaluate.comparison import SeriesResults
from bayes_wtk.evaluate.fitting import by_name
from bayes_wtk.evaluate.review import Review
from bayes_wtk.report.files import write_text
from bayes_wtk.report.page import Finding
from bayes_wtk.report.series_page import series_findings, series_page
from bayes_wtk.report.table_findings import table_findings
from bayes_wtk.report.table_page import table_page


class TableComparison(Review):
    """What `compare` returns for a table. See `TableResults` and `Review` for the numbers."""

    def findings(self) -> list[Finding]:
        """Return the page's opening statements."""
        return list(self._findings)

    @cached_property
    def _findings(self) -> list[Finding]:
        return table_findings(self)

    def to_html(self, path: FilePath, title: str | None = None, notes: Sequence[str] = ()) -> None:
        """Write one self-contained page. `notes` are sentences about the data, shown on top."""
        write_text(path, table_page(self, self.findings(), title, notes))


class SeriesComparison(SeriesResults):
    """What `compare` returns for series. See `SeriesResults` for the numbers."""

    def findings(self) -> list[Finding]:
        """Return the page's opening statements."""
        return series_findings(self)

    def to_html(self, path: FilePath, title: str | None = None, notes: Sequence[str] = ()) -> None:
        """Write one self-contained page. `notes` are sentences about the data, shown on top."""
        write_text(path, series_page(self, title, notes))


def compare(
    estimators: Mapping[str, Any], X: Any, y: Any, *, skip_failures: bool = False, **split: Any
) -> TableComparison | SeriesComparison:
    """Fit copies of `estimators`, given by name, and score them all on the same held-out data.

    Table estimators are scored by a backtest on the final steps, beside a static and a naive
    baseline. They are then fitted on every row, for the weights and the forecast. They take:

    test_from : the first time to hold out. By default the last quarter of the steps, at most 50.
    future : rows without a target, to forecast.
    horizon : how far the backtest looks ahead. By default as far as `future`, up to 12 steps; but
        a posterior that needs sampling at each origin gets 2 to 10 origins, and a horizon to match.

    Series classifiers are fitted once. They take:

    X_test, y_test : the test series, and their labels if they have any.
    random_state : without `X_test`, 30% of each class is held out, drawn with this seed (0).

    With `skip_failures`, a method other than the first that refuses the data is left out, and
    `skipped` holds its reason.

    Returns
    -------
    A result with `summary()`, `findings()`, `to_html(path)`, `idata` and the fitted `estimators`.
    """
    estimators = by_name(estimators)
    on_table = {isinstance(estimator, TableEstimator) for estimator in estimators.values()}
    if len(on_table) > 1:
        raise ValueError("A comparison takes table estimators or series classifiers, not both.")
    kind = TableComparison if on_table.pop() else SeriesComparison
    return kind.fit(estimators, X, y, skip_failures, **split)
