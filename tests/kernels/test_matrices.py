import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose
from sklearn.metrics import pairwise_kernels

from bayes_wtk import pairwise_wtk, rconvolution_kernel, wtk_kernel

RNG = np.random.default_rng(0)
RAGGED = [RNG.normal(size=(2, length)) for length in (12, 20, 15)]


def test_wtk_kernel_is_the_exponential_of_the_distance():
    expected = np.exp(-0.3 * pairwise_wtk(RAGGED, RAGGED[:2], window=4, stride=2))
    assert_allclose(wtk_kernel(RAGGED, RAGGED[:2], window=4, stride=2, gamma=0.3), expected)
    with pytest.raises(ValueError, match="gamma"):
        wtk_kernel(RAGGED, window=4, gamma=-1)


def test_wtk_kernel_can_be_indefinite():
    X = np.random.default_rng(0).integers(2, size=(150, 8))
    assert np.linalg.eigvalsh(wtk_kernel(X, window=4, gamma=0.1))[0] < -1e-3


@pytest.mark.parametrize("base", ["linear", "rbf"])
def test_rconvolution_is_the_mean_over_all_pairs(base):
    bags = [np.hstack(list(sliding_window_view(series, 4, axis=1))) for series in RAGGED]
    expected = np.array([[pairwise_kernels(a, b, base).mean() for b in bags] for a in bags])
    assert_allclose(rconvolution_kernel(RAGGED, window=4, base=base), expected)
    assert_allclose(rconvolution_kernel(RAGGED[:1], RAGGED, window=4, base=base), expected[:1])
