import subprocess
import sys

import numpy as np
import ot
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from bayes_wtk import pairwise_wtk, transport_plan, wtk_distance


def subsequences(series, window, stride=1, dilation=1, normalize=None):
    series = np.atleast_2d(series)
    span = (window - 1) * dilation + 1
    starts = range(0, series.shape[1] - span + 1, stride)
    cuts = np.array([series[:, start : start + span : dilation] for start in starts])
    cuts = cuts[~np.isnan(cuts).any(axis=(1, 2))]
    if normalize:
        cuts = cuts - cuts.mean(axis=2, keepdims=True)
    if normalize == "zscore":
        cuts = cuts / cuts.std(axis=2, keepdims=True)
    return cuts.reshape(len(cuts), -1)


def oracle(a, b, window, **options):
    cost = cdist(subsequences(a, window, **options), subsequences(b, window, **options))
    size = cost.max() or 1.0
    return size * ot.emd2([], [], cost / size, numItermax=10**7)


def walk(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape).cumsum(axis=-1)


def with_values(series, steps, value):
    series = series.copy()
    series[..., steps] = value
    return series


@given(
    seed=st.integers(0, 10**6),
    lengths=st.tuples(st.integers(40, 130), st.integers(40, 130)),
    equal=st.booleans(),
    gaps=st.booleans(),
    channels=st.integers(1, 3),
    window=st.integers(2, 10),
    stride=st.integers(1, 3),
    dilation=st.integers(1, 2),
    normalize=st.sampled_from([None, "center", "zscore"]),
)
def test_every_option_agrees_with_pot(seed, lengths, equal, gaps, channels, **options):
    a, b = walk(seed, channels, lengths[0]), walk(seed + 1, channels, lengths[not equal])
    if gaps:
        a[0, 4], b[-1, -6] = np.nan, np.nan
    assert wtk_distance(a, b, **options) == pytest.approx(oracle(a, b, **options), rel=1e-9)


@given(st.lists(st.lists(st.integers(0, 2), min_size=3, max_size=45), min_size=2, max_size=2))
def test_ties_agree_with_pot(pair):
    for a, b in (pair, (pair[0], pair[0][::-1])):
        assert wtk_distance(a, b, 2) == pytest.approx(oracle(a, b, 2), rel=1e-9, abs=1e-15)


HARD_PAIRS = {
    "constant": lambda a, b: (0 * a + 3, 0 * b - 1),
    "constant and not": lambda a, b: (0 * a, b),
    "repeating": lambda a, b: (np.resize(a[:7], len(a)), np.resize(a[:5], len(b))),
    "nearly duplicate": lambda a, b: (a, a[: len(b)] + 1e-9 * b),
    "one spike": lambda a, b: (with_values(a, 50, 1e9), b),
    "tiny": lambda a, b: (1e-12 * a, 1e-12 * b),
    "offset": lambda a, b: (a + 1e8, b + 1e8),
    "smooth": lambda a, b: (np.sin(np.arange(len(a)) / 20), np.sin(np.arange(len(b)) / 21 + 1)),
    "gap": lambda a, b: (with_values(a, [70, 71], np.nan), with_values(b, 90, np.nan)),
}


@pytest.mark.parametrize("case", HARD_PAIRS)
@pytest.mark.parametrize("other_length", [200, 171])
@pytest.mark.parametrize("window", [1, 7, 60])
def test_hard_series_agree_with_pot(case, other_length, window):
    a, b = HARD_PAIRS[case](walk(0, 200), walk(1, other_length))
    assert_allclose(wtk_distance(a, b, window), oracle(a, b, window), rtol=1e-9)


@pytest.mark.parametrize("repeats", [1, 2])
def test_spikes_that_match_leave_no_rounding(repeats):
    a, b = walk(0, 120), walk(1, 120)
    expected = oracle(np.delete(a, 30), np.delete(b, 80), 1) * 119 / 120
    a, b = with_values(a, 30, 1e13), np.tile(with_values(b, 80, 1e13), repeats)
    assert wtk_distance(a, b, 1) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("factor", [1e-250, 1e250])
@pytest.mark.parametrize("normalize", [None, "zscore"])
def test_squares_neither_vanish_nor_overflow(factor, normalize):
    a, b = walk(0, 50), walk(1, 50)
    expected = oracle(a, b, 8, normalize=normalize) * (1 if normalize else factor)
    assert_allclose(wtk_distance(factor * a, factor * b, 8, normalize=normalize), expected, 1e-9)


def test_duplicates_and_constant_shapes_are_exactly_zero_apart():
    a = with_values(walk(0, 150), 20, 1e9) + 1e6
    assert wtk_distance(a, a.copy(), 15) == 0
    assert wtk_distance(np.full(9, 0.1), np.full(12, 0.7), 3, normalize="zscore") == 0


@pytest.mark.parametrize("other_length", [40, 33, 52])
def test_plan_has_uniform_marginals_and_the_optimal_cost(other_length):
    a, b = with_values(walk(0, 40), 0, np.nan), with_values(walk(1, other_length), 0, np.nan)
    result = transport_plan(a, b, 6)
    assert_array_equal(result.starts_a, np.arange(1, 35))
    assert_allclose(result.cost, cdist(subsequences(a, 6), subsequences(b, 6)))
    assert result.plan.min() == 0
    assert_allclose(result.plan.sum(axis=1), 1 / len(result.starts_a))
    assert_allclose(result.plan.sum(axis=0), 1 / len(result.starts_b))
    assert_allclose([result.distance, np.sum(result.plan * result.cost)], oracle(a, b, 6))


@pytest.mark.parametrize("ragged", [False, True])
def test_pairwise_spans_tiles_and_ignores_the_number_of_jobs(ragged):
    X = [walk(k, 400 - ragged * (k % 2) * 300) for k in range(7)]
    matrix = pairwise_wtk(X, window=50, n_jobs=1)
    assert_array_equal(matrix, matrix.T)
    assert_array_equal(matrix, pairwise_wtk(X, window=50, n_jobs=2))
    assert_allclose(pairwise_wtk(X[:2], X, window=50), matrix[:2], rtol=1e-12)
    assert_allclose(matrix[6, :2], [oracle(X[6], X[k], 50) for k in range(2)], rtol=1e-9)


def test_trailing_nan_is_padding_and_a_fraction_is_rounded():
    X = walk(0, 3, 30)
    padded = np.pad(X, [(0, 0), (0, 9)], constant_values=np.nan)
    assert_array_equal(pairwise_wtk(padded, window=0.29), pairwise_wtk(X, window=9))


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        ([[1, 2, 3], [np.nan] * 3], {}, "Series 1 of X has no values"),
        ([[1, 2, 3], [1, np.nan, 3]], {}, "Series 1 of X .* each touches a gap"),
        ([[1, 2, 3], [1, np.inf, 3]], {}, "Series 1 of X holds an infinite"),
        ([[1, 2, 3], [1]], {}, "Series 1 of X .* it has 1 steps"),
        ([[1, 2, 3]], {"window": 10**12}, "it has 3 steps"),
        ([[1, 2, 3], [1, 2]], {"window": 0.5}, "as an int"),
        ([[1, 2, 3]], {"window": 2.0}, "fraction"),
        ([[1, 2, 3]], {"window": 0}, "at least 1"),
        ([[1, 2, 3]], {"stride": 0}, "stride"),
        ([[1, 2, 3]], {"normalize": True}, "normalize"),
        ([[1, 2, 3]], {"Y": np.ones((1, 2, 3))}, "channel"),
        (np.ones((2, 20_000)), {}, "larger stride"),
        (np.ones((40_000, 3)), {}, "12.8 GB"),
    ],
)
def test_bad_input_names_the_cause(X, options, message):
    with pytest.raises(ValueError, match=message):
        pairwise_wtk(X, **{"window": 2, **options})


def test_a_stride_brings_long_series_under_the_limit():
    a, b = walk(0, 20_000), walk(1, 20_000)
    expected = oracle(a, b, 400, stride=200)
    assert wtk_distance(a, b, 400, stride=200) == pytest.approx(expected, rel=1e-9)


def test_a_distance_imports_no_heavy_library():
    script = (
        "import sys, bayes_wtk; bayes_wtk.wtk_distance;"
        "print({'pandas', 'xarray', 'sklearn', 'pymc', 'ot'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
