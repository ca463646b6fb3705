"""The commands' options and exit statuses. Their work is imported late, so --help is quick."""

import io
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
Draws = Annotated[
    int, typer.Option(min=8, max=100_000, help="Posterior draws for each of the four chains.")
]
Horizon = Annotated[
    int | None, typer.Option(min=1, help="Steps to forecast, if there are no features.")
]
Sep = Annotated[str | None, _option("The file's separator.", "CHAR")]
Decimal = Annotated[str | None, _option("The file's decimal mark.", "CHAR")]
Encoding = Annotated[str | None, _option("The file's encoding. Default: UTF-8.", "NAME")]
DateFormat = Annotated[str | None, _option("Such as %d/%m/%Y.", "FORMAT")]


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
    season: Annotated[
        str | None,
        _option("Periods in steps, auto or none. Default: if there is one.", "N,N"),
    ] = None,
    trend: Annotated[
        bool | None, _option("A static slope in time. Default without features: if there is one.")
    ] = None,
    lags: Annotated[
        int | None, typer.Option(min=1, max=100, help="Past targets to add as features.")
    ] = None,
    horizon: Horizon = None,
    test_from: Annotated[
        str | None, _option("The first time held out. Default: the last quarter.", "TIME")
    ] = None,
    methods: Annotated[str | None, _option("Some of posterior,penalized,krein.", "NAMES")] = None,
    sep: Sep = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    date_format: DateFormat = None,
    draws: Draws = 1000,
    seed: Seed = 0,
    output: Output = Path("report.html"),
    csv: Annotated[
        str | None, _option("Write PREFIX-scores.csv, -weights.csv and -forecast.csv.", "PREFIX")
    ] = None,
    save: Annotated[Path | None, _option("Save the first method, for forecast.", "MODEL")] = None,
) -> int:
    """Show how the weights of a table's features moved, and which method forecasts best.

    Rows with an empty target after the last observed time are forecast.
    """
    from bayes_wtk.cli.commands import run_report
    from bayes_wtk.cli.outputs import ReportOutputs, check_outputs
    from bayes_wtk.cli.roles import Request, assign_roles
    from bayes_wtk.data.table_files import read_table

    dialect = _given(sep=sep, decimal=decimal, encoding=encoding, date_format=date_format)
    outputs = ReportOutputs(output, csv, save)
    check_outputs(outputs.paths, [table])
    request = Request(
        time=time,
        target=target,
        log_target=log_target,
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
    task = assign_roles(read_table(table, labels=request.labels, **dialect), request)
    return run_report(task, methods, test_from, horizon, draws, seed, outputs, dialect)


@app.command()
def forecast(
    model: Annotated[Path, _file("What report --save wrote.")],
    future: Annotated[Path | None, _file("The rows to forecast, with their features.")] = None,
    horizon: Horizon = None,
    sep: Sep = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    date_format: DateFormat = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The table to write.")] = Path(
        "forecast.csv"
    ),
) -> int:
    """Forecast with a saved model, without fitting again.

    FUTURE is read as the report's table was, unless the options say otherwise.
    """
    from bayes_wtk.cli.forecast import run_forecast
    from bayes_wtk.cli.outputs import check_outputs

    check_outputs([output], [model] if future is None else [model, future])
    dialect = _given(sep=sep, decimal=decimal, encoding=encoding, date_format=date_format)
    return run_forecast(model, future, horizon, dialect, output)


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
    decimal: Decimal = None,
    encoding: Encoding = None,
    csv: Annotated[Path | None, _option("Default: OUTPUT-probabilities.csv, beside it.")] = None,
    draws: Draws = 1000,
    seed: Seed = 0,
    output: Output = Path("report.html"),
) -> int:
    """Classify series with the Wasserstein kernel and with weights along the series."""
    from bayes_wtk.cli.commands import run_classify
    from bayes_wtk.cli.outputs import check_outputs

    csv = csv or output.parent / f"{output.stem}-probabilities.csv"
    check_outputs([output, csv], [train, test])
    dialect = _given(decimal=decimal, encoding=encoding)
    return run_classify(train, test, unlabelled, methods, draws, seed, output, csv, dialect)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. Return 0, 1 if a fit did not converge, 2 for bad input, 130 on Ctrl-C."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # on Windows, a pipe cannot spell Kreĭn
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: _say("warning", message)
        try:
            return app(arguments, prog_name="bayes-wtk", standalone_mode=False)
        except typer.TyperException as error:
            _say("error", error.format_message())
        except (ValueError, OSError, MemoryError) as error:
            _say("error", error)
    return BAD_INPUT


def _given(**options: str | None) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _say(kind: str, message: object) -> None:
    print(f"{kind}: {' '.join(str(message).split())}", file=sys.stderr)
