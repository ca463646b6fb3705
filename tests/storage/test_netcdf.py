import copy
import datetime as dt
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import arviz as az
import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import bayes_wtk as bw
from bayes_wtk.storage import catalog, netcdf, read_about
from tests.storage.equality import assert_same
from tests.storage.saved_models import MONTHS, PARIS_DAYS, SHORT, fitted, outputs, recipes

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

IN_A_NEW_PROCESS = """
import sys
from pathlib import Path
import numpy as np
import bayes_wtk as bw
from tests.storage.saved_models import outputs, table

counts = bw.load(Path(sys.argv[1], "posterior_counts.nc"))
counts.forecast(table(counts.design_.grid.future(2))[list(counts.design_.columns)])
assert "pymc" not in sys.modules

for path in sorted(Path(sys.argv[1]).glob("*.nc"), key=lambda path: "posterior" in path.stem):
    np.savez(path.with_suffix(".npz"), **outputs(bw.load(path)))
    assert "posterior" in path.stem or "pymc" not in sys.modules, path
"""


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    for case in recipes():
        bw.save(fitted(case), folder / f"{case}.nc")
    return folder


@pytest.fixture
def path(tmp_path):
    return bw.save(fitted("svc"), tmp_path / "model.nc", about={"target": "€", "lags": [1, None]})


@pytest.mark.parametrize("case", recipes())
def test_every_setting_and_fitted_attribute_comes_back(saved, case):
    assert_same(copy.deepcopy(fitted(case)), bw.load(saved / f"{case}.nc"))


def test_a_new_process_says_the_same_and_forecasts_without_pymc(saved):
    root = Path(__file__).parents[2]
    subprocess.run([sys.executable, "-c", IN_A_NEW_PROCESS, saved], check=True, cwd=root)
    for case in recipes():
        with np.load(saved / f"{case}.npz") as said:
            assert_same(outputs(fitted(case)), dict(said))


def test_a_loaded_posterior_refits_and_advances_as_the_original_does(saved):
    original, loaded = fitted("posterior_trials"), bw.load(saved / "posterior_trials.nc")
    data = recipes()["posterior_trials"][1:]
    assert_same(clone(original).fit(*data).weights_, loaded.fit(*data).weights_)

    X, y = pd.DataFrame({"t": range(16), "x": np.sin(range(16))}), np.cos(range(16))
    original = bw.RandomWalkRegressor("t", random_state=0, **SHORT | {"draws": 200})
    original.fit(X[:14], y[:14])
    loaded = bw.load(bw.save(original, saved / "advancing.model"))
    ahead = [each.advance(X[14:15], y[14:15]).predict(X[15:]) for each in (original, loaded)]
    assert_same(*ahead)


@pytest.mark.parametrize(
    ("times", "labels"),
    [
        (PARIS_DAYS, ["a\0b", "<script>", ""]),
        (MONTHS, pd.array([1, 2, 2**62], dtype="Int64")),
        (pd.period_range("1400", periods=16, freq="Y"), pd.cut([1, 3, 5], [0, 2, 4, 6])),
        (pd.date_range("2020-01-31", periods=16, freq="ME"), [Decimal(n) for n in "123"]),
        (pd.bdate_range("2020-01-01", periods=16).date, [dt.date(2020, 1, n) for n in (1, 2, 3)]),
        (
            pd.array(PARIS_DAYS, dtype="timestamp[us, tz=Europe/Paris][pyarrow]"),
            [True, False, True],
        ),
        (PARIS_DAYS.tz_convert("UTC"), pd.Categorical(PARIS_DAYS[:3])),
        (np.arange(16) / 4, pd.array(["a", "b", "c"], dtype="string[pyarrow]")),
        (pd.array(range(16), dtype="Int32"), [1, "one", 2.5]),
    ],
)
def test_times_and_labels_of_any_usual_type(tmp_path, times, labels):
    row, labels = np.arange(48), pd.Series(labels).array
    X = pd.DataFrame({"t": times.repeat(3), "unit": labels[row % 3], 7: labels[row // 2 % 3]})
    y = labels[row**2 // 5 % 3]
    for estimator in (
        bw.PenalizedClassifier("t", entity="unit", alpha=0.1),
        bw.RandomWalkClassifier("t", entity="unit", static="all", **SHORT),
    ):
        loaded = bw.load(bw.save(estimator.fit(X, y), tmp_path / "model.nc"))
        assert_same(estimator, loaded)
        assert_same(estimator.predict_proba(X), loaded.predict_proba(X))


def test_arviz_opens_the_file_as_it_is(saved):
    path, idata = saved / "posterior_gaussian.nc", fitted("posterior_gaussian").idata_
    with az.from_netcdf(path) as opened:
        assert opened.attrs == idata.attrs
        for group in ("sample_stats", "observed_data"):
            xr.testing.assert_equal(opened[group], idata[group])
        weights = opened["posterior/weights"]
        np.testing.assert_array_equal(weights, idata["posterior/weights"])
        np.testing.assert_array_equal(weights["time"], PARIS_DAYS[1:].tz_convert(None))
        summaries = [az.summary(each, var_names="noise_scale") for each in (idata, opened)]
        pd.testing.assert_frame_equal(*summaries)
        assert_same(idata, bw.load(path).idata_)


def test_what_a_user_added_to_idata_is_kept(tmp_path):
    estimator = copy.deepcopy(fitted("posterior_counts"))
    idata = estimator.add_pointwise()
    idata["posterior"].attrs |= {"checked": True, "by": None, "limits": {"rhat": 1.01}}
    idata["posterior/price per m/s"] = idata["posterior/step_scale"].isel(feature=1, drop=True)
    idata["notes"] = xr.Dataset({"text": ("line", ["a", "b"]), "pi": 3.14})
    assert_same(idata, bw.load(bw.save(estimator, tmp_path / "model.nc")).idata_)


def test_a_transformer_keeps_its_output_setting(tmp_path):
    features = copy.deepcopy(fitted("wtk_features")).set_output(transform="pandas")
    loaded, X = bw.load(bw.save(features, tmp_path / "model.nc")), recipes()["wtk_features"][1]
    pd.testing.assert_frame_equal(features.transform(X), loaded.transform(X))


def test_about_comes_back(path, saved):
    assert read_about(path) == {"target": "€", "lags": [1, None]}
    assert read_about(saved / "svc.nc") == {}
    with pytest.raises(ValueError, match="JSON"):
        bw.save(fitted("svc"), path, about={"when": MONTHS})


def test_an_interrupted_save_leaves_the_old_file_and_nothing_else(path, monkeypatch):
    def interrupted(tree, draft, **options):
        draft.write_bytes(b"half")
        raise KeyboardInterrupt

    before = path.read_bytes()
    monkeypatch.setattr(xr.DataTree, "to_netcdf", interrupted)
    with pytest.raises(KeyboardInterrupt):
        bw.save(fitted("svr"), path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("case", recipes())
def test_an_unfitted_estimator_is_refused(tmp_path, case):
    with pytest.raises(ValueError, match="not fitted"):
        bw.save(recipes()[case][0], tmp_path / "model.nc")


@pytest.mark.parametrize("case", ["posterior_counts", "penalized_counts", "history_counts"])
def test_an_estimator_whose_fit_failed_is_refused(tmp_path, case):
    estimator, X, y = recipes()[case]
    with pytest.raises(ValueError, match=r"target|Counts"):
        estimator.fit(X, y * np.nan)
    with pytest.raises(ValueError, match="not fitted"):
        bw.save(estimator, tmp_path / "model.nc")


def test_other_classes_are_refused(path):
    class KreinSVC(bw.KreinSVC):
        pass

    for other in (make_pipeline(fitted("svc")), KreinSVC().fit(*recipes()["svc"][1:])):
        with pytest.raises(ValueError, match="takes an estimator of bayes_wtk"):
            bw.save(other, path)


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.999])
def test_a_truncated_file_is_refused(path, share):
    whole = path.read_bytes()
    path.write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(ValueError, match="cut short"):
        bw.load(path)


@pytest.mark.parametrize("variable", ["posterior/weights", "bayes_wtk/arrays", "bayes_wtk/records"])
def test_a_changed_number_is_noticed(tmp_path, variable):
    path = bw.save(fitted("series_posterior"), tmp_path / "model.nc")
    with h5py.File(path, "r+") as file:
        file[variable][-1] += 1
    with pytest.raises(ValueError, match=r"damaged.*checksum"):
        bw.load(path)


@pytest.mark.parametrize("engine", ["h5netcdf", "scipy"])
def test_a_foreign_file_is_refused(path, engine):
    xr.Dataset({"rain": ("day", [1.0])}).to_netcdf(path, engine=engine)
    with pytest.raises(ValueError, match="not a saved model"):
        bw.load(path)


def test_a_missing_file_or_folder_is_named(tmp_path):
    with pytest.raises(ValueError, match=r"no file .*absent"):
        bw.load(tmp_path / "absent")
    with pytest.raises(ValueError, match=r"folder .*absent"):
        bw.save(fitted("svc"), tmp_path / "absent" / "model.nc")


def test_a_newer_format_asks_for_an_upgrade(path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(catalog, "MIGRATIONS", [*catalog.MIGRATIONS, lambda *same: same])
        bw.save(fitted("svc"), path)
    for read in (bw.load, read_about):
        with pytest.raises(ValueError, match=rf"format {catalog.current_format() + 1}.*Upgrade"):
            read(path)


@pytest.mark.parametrize("record", [("this.s", {}), ("this.s", []), ("tuple", [{"record": 3}])])
def test_a_name_outside_the_tables_is_refused_and_not_imported(path, monkeypatch, record):
    monkeypatch.setattr(netcdf, "to_records", lambda *_: [record])
    bw.save(fitted("svc"), path)
    with pytest.raises(ValueError, match="not a saved model"):
        bw.load(path)
    assert "this" not in sys.modules
