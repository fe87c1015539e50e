import multiprocessing
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from oracle import problem

import mbic_core as mc
from mbic_core.search.passes import blas_libraries


def selected(seed):
    X, y, _ = problem(seed, 200, 6000, 5)
    return mc.select(X, y, threads=2).selected.tolist()


def test_calls_from_threads_agree_and_restore_blas():
    expected = [selected(seed) for seed in range(4)]
    before = blas_libraries().info()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(selected, list(range(4)) * 3)) == expected * 3
    assert blas_libraries().info() == before


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_calls_work_after_fork():
    expected = [selected(0), selected(1)]
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(selected, [0, 1]).get(timeout=60) == expected


def test_ctrl_c_interrupts_the_compiled_search(monkeypatch, request):
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell may ignore it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    monkeypatch.setattr("mbic_core.search.strategies.EXHAUSTIVE_BUDGET", 1e11)
    X, y, _ = problem(0, 120, 100, 1)
    # The timer's thread can only run if the search has released the GIL.
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        mc.select(X, y, "aic", strategy="exhaustive")


def test_progress_counts_the_candidates_of_each_pass():
    X, y, _ = problem(0, 200, 6000, 5)
    calls = []
    mc.select(X, y, progress=lambda *call: calls.append(call))
    assert [call for call in calls if call[1] == 6000] == [
        ("pass 1", 6000, 6000),
        ("pass 2", 6000, 6000),
    ]
