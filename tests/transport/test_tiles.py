import os

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from bayes_wtk import WTKClassifier, pairwise_wtk
from bayes_wtk.transport.tiles import pairwise

distributed = pytest.importorskip("distributed")


def test_a_dask_cluster_does_the_work_and_gives_identical_results():
    X = np.random.default_rng(0).normal(size=(12, 300)).cumsum(axis=1)
    y = np.arange(12) % 2

    def results():
        probabilities = WTKClassifier().fit(X[:, :12], y).predict_proba(X[:, 12:24])
        return pairwise_wtk(X, window=30), probabilities

    def process_ids(A, B, upper):
        return np.full((len(A), len(B)), os.getpid())

    expected = results()
    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with cluster, distributed.Client(cluster) as client, joblib.parallel_config(backend="dask"):
        spread = results()
        workers = set(client.run(os.getpid).values())
        assert set(pairwise(process_ids, X[:3], None, 3_000_000, None).flat) <= workers - {
            os.getpid()
        }
    assert_array_equal(spread[0], expected[0])
    assert_array_equal(spread[1], expected[1])


@pytest.mark.parametrize("shape", [(1, 300), (300, 1)])
def test_a_small_lopsided_job_is_one_tile(shape):
    def area(A, B, upper):
        return np.full((len(A), len(B)), len(A) * len(B))

    assert (pairwise(area, *map(np.zeros, shape), 16, None) == 300).all()
