import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from bayes_wtk.cli.roles import Request, assign_roles

N = 80


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "Week": np.arange(N) * 7,
            "sales": rng.normal(50, 5, N),
            "Unit Price": rng.uniform(1, 2, N),
            "shop": rng.integers(1, 4, N),
        }
    )


def roles(table, **options):
    return assign_roles(table, Request(**{"time": "week", "target": "sales", **options}))


def test_terms_are_computed_and_named_as_the_table_spells_them(table):
    task = roles(table, features="unit_price^2, log(unit price), shop*Unit Price", static="shop")
    price = table["Unit Price"]
    assert task.X.columns.tolist() == [
        *("Week", "Unit Price^2", "log(Unit Price)", "shop*Unit Price", "shop")
    ]
    assert_allclose(task.X.iloc[:, 1:4].T, [price**2, np.log(price), table["shop"] * price])
    assert task.columns == {"time": "Week", "static": ["shop"]}


@pytest.mark.parametrize("name", ["Price (USD)", "p*q", "m^2", "log(p)", "a) * (b", "cost*"])
def test_a_name_may_hold_brackets_stars_and_carets(table, name):
    price = table["Unit Price"]
    table = table.rename(columns={"Unit Price": name})
    terms = [name, f"log({name})", f"{name}^2", f"{name}*shop", f"log(shop*{name})*log({name})"]
    task = roles(table, features=",".join(terms))
    assert task.X.columns[1:].tolist() == terms
    sold, logged = price * table["shop"], np.log(price)
    assert_allclose(task.X[terms].T, [price, logged, price**2, sold, np.log(sold) * logged])
    assert_allclose(roles(table, target=name, log_target=True).y, logged)
    assert not roles(table, target=name).is_logged
    assert not roles(table, target=f"log({name})*shop").is_logged
    assert roles(table, target=f"log({name})").is_logged


def test_labels_that_are_plain_whole_numbers_sort_as_numbers(table):
    task = roles(table.assign(shop=["10", "2", "NA", "2"] * 20), categorical="shop")
    assert (task.X["shop"].cat.categories.tolist(), len(task.X)) == ([2, 10], 60)


def test_columns_that_cannot_be_features_are_left_out_and_named(table):
    table = table.assign(n=np.arange(N), key=[f"k{k}" for k in range(N)], blank=np.nan, one=1)
    task = roles(table, drop="shop")
    assert task.X.columns.tolist() == ["Week", "Unit Price"]
    assert task.notes[-1] == (
        "Not used: shop (dropped); n (numbers the rows); key (names the rows); "
        "blank (mostly empty); one (constant)."
    )


@pytest.mark.parametrize(
    ("name", "is_used"), [("order_id", False), ("storeID", False), ("index", False), ("paid", True)]
)
def test_a_numeric_identifier_is_a_feature_only_on_request(table, name, is_used):
    table = table.rename(columns={"shop": name})
    assert (name in roles(table).X) == is_used
    assert name in roles(table, categorical=name).X


@pytest.mark.parametrize(("form", "step"), [("%Y%m", "MS"), ("%Y%m%d", "D"), ("%G%V", "W-MON")])
def test_dates_spelled_as_whole_numbers_are_dates(table, form, step):
    dates = pd.date_range("2019-12-01", periods=N, freq=step)
    task = roles(table.assign(Week=dates.strftime(form).astype(int)))
    assert task.X["Week"].tolist() == dates.tolist()
    assert roles(table.assign(Week=np.arange(1950, 1950 + N))).compact is None


def test_labels_that_differ_in_case_can_be_declared_different(table):
    assert roles(table.assign(shop=["a", "A"] * 40), categorical="shop").X["shop"].nunique() == 2


def test_a_count_family_says_how_to_change_it(table):
    assert "--family gaussian" in roles(table.assign(sales=np.arange(N))).notes[0]


def test_a_logged_target_is_not_its_own_feature(table):
    assert "sales" not in roles(table, target="log(sales)").X


def test_empty_targets_are_forecast_only_after_the_last_observed_time(table):
    table.loc[[3, N - 2, N - 1], "sales"] = np.nan
    table.loc[[3, 5], "shop"] = np.nan
    task = roles(table.iloc[::-1])
    assert sorted(task.future["Week"]) == [7 * (N - 2), 7 * (N - 1)]
    assert len(task.X) == len(task.y) == N - 4
    assert task.notes[1] == (
        "Left out 2 of 80 rows: 2 with no shop (first in row 75), 1 with no sales (row 77)."
    )


@pytest.mark.parametrize(
    ("values", "options", "family"),
    [
        ([0.5, 1.5], {}, "gaussian"),
        ([-1, 0, 5, 2], {}, "gaussian"),
        ([0.0, 1.0, 5.0, np.nan], {}, "negative_binomial"),
        ([0, 1, 5, 2], {"family": "poisson"}, "poisson"),
        ([0.0, 1.0, 1.0, np.nan], {}, "categorical"),
        ([0, 1], {"exposure": "shop"}, "negative_binomial"),
        ([0, 1], {"trials": "shop"}, "binomial"),
        (["a", "b", "c", "d"], {}, "categorical"),
        ([1, 2, 3, 4], {"categorical": "sales"}, "categorical"),
    ],
)
def test_the_family_follows_the_target(table, values, options, family):
    task = roles(table.assign(sales=values * (N // len(values))), **options)
    assert task.family == family
    assert family in task.notes[0]


def test_na_is_no_class_of_the_target(table):
    task = roles(table.assign(sales=["NA", "yes", "no", "no"] * (N // 4)))
    assert set(task.y) == {"yes", "no"}


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"target": "sale"}, "--target: there is no 'sale'. Did you mean 'sales'"),
        ({}, {"features": "log(shp)*shop"}, "no 'shp'. Did you mean 'shop'"),
        ({}, {"features": "sales^2"}, "already has another role"),
        ({}, {"entity": "week"}, "already has another role"),
        ({"shop": 0}, {"features": "log(shop)"}, "above 0, but row 1"),
        ({}, {"drop": "sales"}, "already has another role"),
        ({"shop": ["North", "north"] * 40}, {}, "'North' in row 1 and 'north' in row 2"),
        ({"sales": [f"{k} kg" for k in range(N)]}, {}, "holds text, such as '0 kg'"),
        ({"sales": [*range(N - 1), -3]}, {"family": "poisson"}, "row 80 .* holds -3"),
        ({"Week": [202001, 202002] * 39 + [202003, 202013]}, {}, "'202013' in row 80"),
        ({"sales": 3.5}, {}, "is constant"),
        ({"sales": np.nan}, {}, "No row is complete"),
        ({"shop": ["0", "1"] * 39 + ["1", "oops"]}, {}, "'oops'"),
        ({"Week": [*map(str, range(N - 1)), "Total"]}, {}, "'Total' in row 80"),
        ({"shop": [f"s{k // 2}" for k in range(N)]}, {}, "40 categories.*--entity"),
    ],
)
def test_bad_roles_name_their_cause(table, change, options, message):
    with pytest.raises(ValueError, match=message):
        roles(table.assign(**change), **options)
