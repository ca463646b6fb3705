import pytest

from benchmarks.calibration import FAMILIES, uniformity


@pytest.mark.parametrize("family", FAMILIES)
def test_ranks_of_the_true_parameters_are_uniform(family):
    p_values = uniformity(family, replications=30, draws=120)
    assert min(p_values.values()) > 0.01 / len(p_values)
