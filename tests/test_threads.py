"""Loops of small fits run on one BLAS thread, and leave the user's setting as it was."""

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import riskfactors as rf
from riskfactors import threads
from riskfactors.analysis.screening.fits import Batches


def blas_threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


@pytest.fixture(autouse=True)
def two_threads():
    threads._thread_pools.cache_clear()  # other tests may have loaded SciPy's own BLAS since
    with threadpool_limits(2, "blas"):
        if blas_threads() != {2}:
            pytest.skip("this BLAS cannot be given two threads")
        yield


def test_a_screen_runs_on_one_thread(monkeypatch):
    rng, seen, finish = np.random.default_rng(0), [], Batches.finish
    data = pd.DataFrame({"y": rng.integers(2, size=200), "age": rng.normal(size=200), "x": rng.normal(size=200)})
    monkeypatch.setattr(Batches, "finish", lambda self: seen.append(min(blas_threads())) or finish(self))
    rf.screen("y ~ age", data, "x")
    assert seen == [1]
    assert blas_threads() == {2}


def test_the_setting_returns_after_an_error():
    with pytest.raises(KeyboardInterrupt), threads.one_blas_thread():
        raise KeyboardInterrupt
    assert blas_threads() == {2}


def test_the_last_of_overlapping_loops_puts_the_setting_back():
    first, second = threads.one_blas_thread(), threads.one_blas_thread()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    during = blas_threads()
    second.__exit__(None, None, None)
    assert (during, blas_threads()) == ({1}, {2})
