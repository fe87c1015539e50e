"""The regression suite: `pytest bench` runs the quick tier, MBIC_BENCH_TIER=all every case."""

import os

import pytest
from cases import CASES

CHOSEN = [case for case in CASES if case.quick or os.environ.get("MBIC_BENCH_TIER") == "all"]


@pytest.mark.benchmark(max_time=0.5, min_rounds=3)
@pytest.mark.parametrize("case", CHOSEN, ids=lambda case: f"{case.group}: {case.name}")
def test_speed(benchmark, case):
    assert benchmark(case.prepare().ours) is not None
