"""What a released version saved opens, whole, in every later one."""

import json
import zipfile
from collections import defaultdict

import h5py
import numpy as np
import pytest
from sklearn.base import BaseEstimator

import bayes_wtk as bw
from bayes_wtk.storage import catalog
from bayes_wtk.storage.records import to_records
from tests.storage.equality import assert_same
from tests.storage.saved_models import FIXTURES, fitted, outputs, recipes


def fields_by_type(records):
    fields = defaultdict(set)
    for name, parts in records:
        if isinstance(parts, dict):
            fields[name] |= set(parts)
    return dict(fields)


def records_of(estimators):
    return to_records(tuple(estimators), lambda array: None)


def unzipped(version, folder):
    with zipfile.ZipFile(FIXTURES / f"format-{version}.zip") as archive:
        archive.extractall(folder)
    return sorted(folder.glob("*.nc"))


@pytest.mark.parametrize("version", range(1, catalog.current_format() + 1))
def test_files_of_every_format_open_whole_and_say_what_they_said(tmp_path, version):
    paths = unzipped(version, tmp_path)
    assert paths
    for path in paths:
        loaded = bw.load(path)
        fields = [fields_by_type(records_of([each])) for each in (loaded, fitted(path.stem))]
        assert fields[0] == fields[1], path.stem
        said = outputs(loaded)
        with np.load(path.with_suffix(".npz")) as expected:
            for name, values in expected.items():
                where = f"{path.stem}: {name}"
                if name.startswith("random"):  # NumPy and SciPy may change their streams
                    assert said[name].shape == values.shape, where
                elif values.dtype.kind == "f":
                    np.testing.assert_allclose(said[name], values, 1e-4, 1e-5, err_msg=where)
                else:
                    np.testing.assert_array_equal(said[name], values, err_msg=where)


def test_fields_change_only_with_the_format(tmp_path):
    stored = []
    for path in unzipped(catalog.current_format(), tmp_path):
        with h5py.File(path) as file:
            stored += json.loads(file["bayes_wtk/records"][()].tobytes())
    assert fields_by_type(records_of(map(fitted, recipes()))) == fields_by_type(stored), (
        "A stored class has changed. See 'Changing a stored class' in docs/saving.md."
    )


def test_the_cases_reach_every_public_estimator_and_every_stored_type():
    public = [getattr(bw, name) for name in bw.__all__]
    estimators = {c for c in public if isinstance(c, type) and issubclass(c, BaseEstimator)}
    assert estimators == {type(fitted(case)) for case in recipes()}
    reached = fields_by_type(records_of(map(fitted, recipes())))
    assert set(reached) == {*catalog.ESTIMATORS, *catalog.PARTS}


def test_migrations_run_in_order_and_only_on_older_files(tmp_path, monkeypatch):
    def rename(name, fields):
        return name, {key.replace("dual_coef_", "duals_"): value for key, value in fields.items()}

    def halve(name, fields):
        return "KreinSVR", fields | {"duals_": fields["duals_"] / 2}

    old = bw.save(fitted("svc"), tmp_path / "old.nc")
    monkeypatch.setattr(catalog, "MIGRATIONS", [*catalog.MIGRATIONS, rename, halve])
    migrated = bw.load(old)
    assert isinstance(migrated, bw.KreinSVR)
    assert_same(migrated.duals_, fitted("svc").dual_coef_ / 2)
    assert_same(bw.load(bw.save(fitted("svc"), tmp_path / "new.nc")), fitted("svc"))
