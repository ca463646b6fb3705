"""The commands' options and exit statuses. Their work is imported late, so --help is quick."""

import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

BAD_INPUT = 2

app = typer.Typer(
    help="Fit relationships that drift over time, or classify series, and write a report.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Family = Literal["gaussian", "student_t", "poisson", "negative_binomial", "categorical"]


def _option(help: str, metavar: str | None = None) -> Any:
    return typer.Option(help=help, metavar=metavar)


def _file(help: str) -> Any:
    return typer.Argument(help=help, exists=True, dir_okay=False)


Output = Annotated[Path, typer.Option("--output", "-o", help="The page to write.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="Seed of the samplers.")]
Draws = Annotated[int, typer.Option(min=8, help="Posterior draws for each of the four chains.")]


@app.command()
def report(
    table: Annotated[Path, _file("Delimited text, .xlsx or .parquet.")],
    time: Annotated[str, _option("The column of numbers or dates.", "COL")],
    target: Annotated[str, _option("The column to explain.", "COL")],
    features: Annotated[
        str | None, _option("Default: all the rest. Also a^2, a*b and log(a).", "COL,COL")
    ] = None,
    static: Annotated[
        str, _option("Features whose weights stay constant, or all.", "COL,COL")
    ] = "",
    categorical: Annotated[str, _option("Numbers that are labels.", "COL,COL")] = "",
    drop: Annotated[str, _option("Columns that are not features.", "COL,COL")] = "",
    entity: Annotated[str | None, _option("The unit followed over time.", "COL")] = None,
    exposure: Annotated[str | None, _option("What a count is proportional to.", "COL")] = None,
    trials: Annotated[str | None, _option("What the target's successes are out of.", "COL")] = None,
    family: Annotated[Family | None, _option("Default: chosen from the target.")] = None,
    log_target: Annotated[bool, typer.Option("--log-target", help="Fit the target's log.")] = False,
    season: Annotated[str | None, _option("Periods in time steps, or auto.", "N,N")] = None,
    trend: Annotated[bool, typer.Option("--trend", help="Add a static slope in time.")] = False,
    lags: Annotated[
        int | None, typer.Option(min=1, help="Past targets to add as features.")
    ] = None,
    horizon: Annotated[
        int | None, typer.Option(min=1, help="Steps to forecast, if there are no features.")
    ] = None,
    test_from: Annotated[
        str | None, _option("The first time held out. Default: the last tenth.", "TIME")
    ] = None,
    methods: Annotated[str | None, _option("Some of posterior,penalized,krein.", "NAMES")] = None,
    sep: Annotated[str | None, _option("The file's separator.", "CHAR")] = None,
    decimal: Annotated[str | None, _option("The file's decimal mark.", "CHAR")] = None,
    encoding: Annotated[str, _option("The file's encoding.", "NAME")] = "utf-8-sig",
    date_format: Annotated[str | None, _option("Such as %d/%m/%Y.", "FORMAT")] = None,
    draws: Draws = 1000,
    seed: Seed = 0,
    output: Output = Path("report.html"),
) -> int:
    """Show how the weights of a table's features moved, and which method forecasts best.

    Rows with an empty target after the last observed time are forecast.
    """
    from bayes_wtk.cli.commands import check_outputs, run_report
    from bayes_wtk.cli.roles import Request, assign_roles
    from bayes_wtk.data.table_files import read_table

    check_outputs([output], [table])
    frame = read_table(table, sep=sep, decimal=decimal, encoding=encoding, date_format=date_format)
    request = Request(
        time=time,
        target=f"log({target})" if log_target else target,
        features=features,
        static=static,
        categorical=categorical,
        drop=drop,
        entity=entity,
        exposure=exposure,
        trials=trials,
        family=family,
        season=season,
        trend=trend,
        lags=lags,
    )
    task = assign_roles(frame, request)
    return run_report(task, methods, test_from, horizon, draws, seed, output)


@app.command()
def classify(
    train: Annotated[Path, _file("Labelled series: .tsv, .csv, .txt, .ts or .arff.")],
    test: Annotated[Path, _file("The series to classify, with or without labels.")],
    unlabelled: Annotated[
        bool, typer.Option("--unlabelled", help="The lines of TEST do not begin with a label.")
    ] = False,
    methods: Annotated[
        str | None, _option("Some of krein,paper,bayesian,posterior,penalized.", "NAMES")
    ] = None,
    csv: Annotated[Path | None, _option("Default: OUTPUT-probabilities.csv, beside it.")] = None,
    draws: Draws = 1000,
    seed: Seed = 0,
    output: Output = Path("report.html"),
) -> int:
    """Classify series with the Wasserstein kernel and with weights along the series."""
    from bayes_wtk.cli.commands import check_outputs, run_classify

    csv = csv or output.parent / f"{output.stem}-probabilities.csv"
    check_outputs([output, csv], [train, test])
    return run_classify(train, test, unlabelled, methods, draws, seed, output, csv)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. Return 0, 1 if a fit did not converge, or 2 for bad input."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: _say("warning", message)
        try:
            return app(arguments, prog_name="bayes-wtk", standalone_mode=False)
        except typer.TyperException as error:
            _say("error", error.format_message())
        except (ValueError, OSError, MemoryError) as error:
            _say("error", error)
    return BAD_INPUT


def _say(kind: str, message: object) -> None:
    print(f"{kind}: {' '.join(str(message).split())}", file=sys.stderr)
