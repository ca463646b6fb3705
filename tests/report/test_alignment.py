import io

import numpy as np

from bayes_wtk import transport_plan
from bayes_wtk.report.alignment import plot_alignment


def test_panels_show_the_costs_the_plan_and_both_series():
    a, b = np.sin(np.arange(40) / 3), np.cos(np.arange(31) / 3)
    a[12] = np.nan
    plan = transport_plan(a, b, 5)
    figure = plot_alignment(plan, names=(r"$\nonsense$", "train"))
    figure.savefig(io.BytesIO(), dpi=40)
    costs, masses, series = figure.axes[:3]
    np.testing.assert_array_equal(costs.collections[0].get_array(), plan.cost)
    assert len(masses.collections[0].get_offsets()) == np.count_nonzero(plan.plan)
    assert sorted(len(line.get_xdata()) for line in series.lines) == [5] * 6 + [31, 40]
