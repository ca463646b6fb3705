import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from bayes_wtk.data.timegrid import TimeGrid

FREQUENCIES = ["MS", "ME", "BME", "BMS", "QE", "YS", "W", "B", "D", "15min"]
CALENDARS = [
    *(pd.date_range("2021-01-01", periods=40, freq=freq) for freq in FREQUENCIES),
    pd.date_range("2021-02-25", periods=40, freq="D", tz="Europe/Berlin"),
    pd.date_range("2021-03-27", periods=40, freq="h", tz="Europe/Berlin"),
    pd.date_range("2021-01-01", periods=40, freq="MS") + pd.Timedelta(days=14, hours=9),
    pd.period_range("2001Q1", periods=40, freq="Q"),
    pd.Index(1952 + 5 * np.arange(40)),
    pd.Index(1_700_000_000_000_000_000 + np.arange(40)),
]


@pytest.mark.parametrize("times", CALENDARS, ids=lambda times: str(times[1]))
def test_regular_calendars_count_in_steps_and_continue(times):
    seen = np.delete(np.arange(30), [7, 8, 20])
    grid, step = TimeGrid.fit(times[seen[::-1]])
    assert_allclose(grid.positions[step], seen[::-1])
    assert_allclose(grid.locate(times), np.arange(40))
    assert list(grid.future(10)) == list(times[30:])


def test_text_months_and_a_date_between_them():
    grid, _ = TimeGrid.fit(["2008-05", "2008-06", "2008-07", "2008-10"])
    assert_allclose(grid.locate(["2008-06-16", "2009-01-01"]), [1.5, 8])


def test_the_same_instant_in_another_zone_is_the_same_time():
    times = pd.date_range("2021-01-01", periods=5, freq="h", tz="Asia/Tokyo")
    assert_allclose(TimeGrid.fit(times)[0].locate(times.tz_convert("UTC")), np.arange(5))


def test_dates_cannot_be_placed_among_numbers():
    with pytest.raises(ValueError, match="cannot place"):
        TimeGrid.fit([1, 2, 3])[0].locate(["2020-01-01"])
