import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from bayes_wtk import make_random_walk
from bayes_wtk.cli import main

REPORT = ["report", "table.csv", "--time", "time", "--target", "y"]
QUICK = ["--methods", "posterior", "--draws", "50"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y, _ = make_random_walk(20, 5, 2, step_scale=[0.5], random_state=0)
    X.assign(y=y.mask(X["time"] == 19)).to_csv("table.csv", index=False)
    rng = np.random.default_rng(0)
    for name in ("train", "test"):
        labels = np.repeat(["-1", "=up"], 8)
        series = rng.normal(0, 0.1, (16, 20)) + np.outer(labels == "=up", np.arange(20) % 5)
        pd.DataFrame(series, labels).to_csv(f"{name}.csv", header=False)
    pd.DataFrame(series).to_csv("new.csv", header=False, index=False)
    return tmp_path


def test_report_prints_roles_and_forecasts_the_empty_targets(folder, capsys):
    assert main([*REPORT, "--static", "x1", "-o", "page.html"]) == 0
    printed = capsys.readouterr().out
    for line in ("x0    feature, drifting", "x1    feature, static", "Family: gaussian"):
        assert line in printed
    assert "The weight of x0" in printed
    assert "For 5 rows without a target" in (folder / "page.html").read_text(encoding="utf-8")


def test_a_date_and_a_value_are_enough_for_a_forecast_with_season_and_trend(folder):
    def truth(t):
        return 10 * np.cos(np.pi * t / 6) + t

    t, months = np.arange(96), pd.date_range("2012-01", periods=96, freq="MS")
    y = truth(t) + np.random.default_rng(0).normal(0, 0.3, 96)
    pd.DataFrame({"time": months, "y": y}).to_csv("table.csv", index=False)
    main([*REPORT, *QUICK, "--csv", "out", "--save", "model.nc"])
    ahead = pd.read_csv("out-forecast.csv")
    assert ahead["time"].tolist() == [f"2020-{month:02}-01" for month in range(1, 13)]
    assert_allclose(ahead["prediction"], truth(np.arange(96, 108)), atol=1)
    assert "<td>2020-07-01</td>" in (folder / "report.html").read_text(encoding="utf-8")
    main(["forecast", "model.nc"])
    assert_frame_equal(pd.read_csv("forecast.csv"), ahead)


def test_a_saved_model_forecasts_as_the_report_did_and_says_what_is_far_out(capsys):
    table = pd.read_csv("table.csv").rename(columns={"x0": "=1+1"})
    table = table.assign(y=np.exp(table["y"] / 20), size=["1", "2", "3+", "1", "2"] * 20)
    table.to_csv("table.csv", index=False, sep=";", encoding="utf-16")
    options = ["--features", "=1+1,x1^2,size", "--log-target", "--encoding", "utf-16"]
    main([*REPORT, *QUICK, *options, "--csv", "out", "--save", "model.nc"])
    expected = pd.read_csv("out-forecast.csv")
    assert "'=1+1" in expected.columns
    assert "'=1+1" in set(pd.read_csv("out-weights.csv")["feature"])
    assert_allclose(np.log(expected["exp(upper)"]), expected["upper"])
    assert pd.read_csv("out-scores.csv")["method"].tolist() == ["Posterior", "Static", "Naive"]

    def forecast(rows):
        capsys.readouterr()
        rows.to_csv("future.csv", index=False, encoding="utf-16")
        main(["forecast", "model.nc", "future.csv"])
        return pd.read_csv("forecast.csv")["prediction"], capsys.readouterr().err

    future = table.tail(5).drop(columns="y")
    predicted, warned = forecast(future.head(2))
    assert_allclose(predicted, expected["prediction"][:2])
    assert "far outside" not in warned
    assert "x1^2 is far outside" in forecast(future.assign(x1=100))[1]
    assert "not a forecast, for 5 rows" in forecast(table.tail(10))[1]
    assert "lacks: there is no 'size'" in forecast(future.drop(columns="size"))[1]
    assert main(["forecast", "model.nc"]) == 2
    assert "needs FUTURE" in capsys.readouterr().err


def test_odd_names_and_labels_that_look_alike_reach_a_saved_forecast():
    rows = [
        (t, unit, code, 1 + (t * 7 + j + 2 * k) % 5, j + 2 * k)
        for t in range(13)
        for j, unit in enumerate(["1234567890123456781", "1234567890123456782", "007", "7"])
        for k, code in enumerate(["1.1", "1.10"])
    ]
    table = pd.DataFrame(rows, columns=["time", "Unit", "code", "p*q (m^2)", "level"])
    sales = np.exp(table.pop("level")) * table["p*q (m^2)"]
    noise = np.random.default_rng(0).lognormal(0, 0.01, len(table))
    table.assign(**{"Sales (USD)": sales * noise}).head(-8).to_csv("table.csv", index=False)
    options = ["--target", "Sales (USD)", "--log-target", "--features", "log(p*q (m^2)),code"]
    options += ["--entity", "unit", "--categorical", "code", "--static", "all"]
    assert main([*REPORT[:4], *options, "--methods", "penalized", "--save", "model.nc"]) == 0
    for future in (table.tail(8), table.iloc[[-3]]):
        future.to_csv("future.csv", index=False)
        assert main(["forecast", "model.nc", "future.csv"]) == 0
        assert_allclose(pd.read_csv("forecast.csv")["exp(prediction)"], sales[future.index], 0.1)


def test_months_spelled_as_numbers_are_months_in_every_place(capsys):
    months = pd.date_range("2019-01", periods=26, freq="MS").strftime("%Y%m")
    table = pd.DataFrame({"time": months, "x": np.arange(26) % 3 == 0})
    table.head(24).assign(y=0.5 + 2 * table["x"] + np.sin(range(26)) / 99).to_csv("table.csv")
    table.tail(2).to_csv("future.csv", index=False)
    options = ["--methods", "penalized", "--test-from", "202009", "--save", "model.nc"]
    assert main([*REPORT, *options]) == main(["forecast", "model.nc", "future.csv"]) == 0
    ahead = pd.read_csv("forecast.csv")
    assert ahead["time"].tolist() == ["2021-01-01", "2021-02-01"]
    assert_allclose(ahead["prediction"], [2.5, 0.5], atol=0.05)
    assert "201901 is read as" in capsys.readouterr().out


@pytest.mark.parametrize(("stop", "status"), [(KeyboardInterrupt, 130), (OSError("full"), 2)])
def test_no_output_changes_unless_all_are_complete(folder, monkeypatch, stop, status):
    (folder / "report.html").write_text("the old page")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    monkeypatch.setattr("bayes_wtk.report.comparison.series_page", Mock(return_value="new"))
    monkeypatch.setattr("bayes_wtk.cli.commands.write_csv", Mock(side_effect=stop))
    assert main(["classify", "train.csv", "test.csv", "--methods", "penalized"]) == status
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_fit_that_did_not_converge_writes_its_page_and_exits_1(folder, capsys):
    assert main([*REPORT, "--methods", "posterior", "--draws", "20"]) == 1
    assert "did not converge" in capsys.readouterr().out
    assert "did not converge" in (folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (REPORT[:4], "--target"),
        (["report", "absent.csv", *REPORT[2:]], "absent.csv"),
        ([*REPORT, "--features", "x9"], "x9"),
        ([*REPORT, "--family", "poisson"], "Counts are whole"),
        ([*REPORT, "--methods", "kren"], "Did you mean 'krein'"),
        ([*REPORT, "--season", "yearly"], "--season"),
        ([*REPORT, "--lags", "101"], "'--lags'"),
        ([*REPORT, "--horizon", "2"], "--horizon"),
        ([*REPORT, "--test-from", "soon"], "--test-from"),
        ([*REPORT, "-o", "absent/page.html"], "Cannot write"),
        ([*REPORT, "-o", "."], "Cannot write"),
        ([*REPORT, "-o", "table.csv"], "also an input"),
        ([*REPORT, "--save", "report.html"], "another output"),
        ([*REPORT, "--csv", "absent/out"], "Cannot write"),
        (["forecast", "table.csv"], "table.csv"),
        (["forecast", "table.csv", "new.csv", "--horizon", "2"], "--horizon"),
        ([*REPORT, "--draws", "99999999999"], "--draws"),
        (["classify", "new.csv", "test.csv"], "begin with values"),
        (["classify", "train.csv", "new.csv"], "--unlabelled"),
        (["classify", "train.csv", "test.csv", "--csv", "test.csv"], "also an input"),
    ],
)
def test_bad_input_gives_one_line_and_touches_no_file(folder, capsys, arguments, cause):
    (folder / "report.html").write_text("the old page")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert main(arguments) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize("test", [["test.csv"], ["new.csv", "--unlabelled"]])
def test_classify_writes_each_case_with_its_label_as_text(folder, test):
    assert main(["classify", "train.csv", *test, "--methods", "krein", "-o", "page.html"]) == 0
    cases = pd.read_csv("page-probabilities.csv", dtype={"Kreĭn SVM: predicted": str})
    assert cases["Kreĭn SVM: predicted"].tolist() == ["-1"] * 8 + ["'=up"] * 8
    assert (cases["Kreĭn SVM: P(=up)"] > 0.5).tolist() == [False] * 8 + [True] * 8
    assert ("label" in cases) == (len(test) == 1)
    assert "Least certain" in (folder / "page.html").read_text(encoding="utf-8")


def test_help_loads_no_heavy_library():
    script = "import sys, bayes_wtk.cli as c; c.main(['--help']); sys.exit('numpy' in sys.modules)"
    assert b"classify" in subprocess.check_output([sys.executable, "-c", script])
