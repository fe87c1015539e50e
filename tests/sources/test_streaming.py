import os
import sys

import numpy as np
import psutil
import pytest

import mbic_core as mc
from mbic_core.cli import main
from mbic_core.simulate import Cohort, simulate
from mbic_core.sources.budget import budget_of, cgroup_limits
from mbic_core.sources.parts import Parts


@pytest.mark.parametrize(
    ("memory", "total"), [("8G", 8 << 30), ("512 MB", 512 << 20), ("1.5gib", 3 << 29), (1e9, 10**9)]
)
def test_sizes_are_powers_of_1024(memory, total):
    assert budget_of(memory).total == total


@pytest.mark.parametrize("memory", ["8", "lots", "1M", 8, -1e9, np.nan, np.inf, [1]])
def test_an_unclear_size_is_refused(memory):
    with pytest.raises(mc.InputError, match="such as 8G"):
        budget_of(memory)


def test_the_command_refuses_a_size_before_it_reads_anything(tmp_path, capsys):
    assert main(["scan", "--bfile", "absent", "--memory", "8", "--out", f"{tmp_path}/out"]) == 2
    assert "such as 8G" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("membership", "files", "limits"),
    [
        ("0::/", {"memory.max": "4096"}, [4096]),
        ("0::/job/task", {"job/memory.max": "100", "job/task/memory.max": "max"}, [100]),
        ("5:cpu:/\n4:memory:/on/host", {"memory/memory.limit_in_bytes": "7"}, [7]),
        ("0::/job", {}, []),
    ],
)
def test_limits_come_from_the_control_group_and_its_ancestors(tmp_path, membership, files, limits):
    for name, content in {"membership": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content + "\n")
    assert cgroup_limits(tmp_path / "membership", tmp_path) == limits


@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's maps")
def test_only_the_allowance_stays_mapped(tmp_path):
    calls = np.random.default_rng(0).integers(256, size=(4000, 8001), dtype=np.uint8)
    calls.tofile(path := tmp_path / "calls")

    def peak(allowance):
        parts, sizes = Parts([np.memmap(path, np.uint8, "r", shape=calls.shape)], allowance), []
        for rows in [*parts.spans(250), np.arange(0, 4000, 3)]:
            np.testing.assert_array_equal(parts[rows], calls[rows])
            sizes += [m.rss for m in psutil.Process().memory_maps() if m.path == str(path)]
        return max(sizes)

    assert peak(4 << 20) <= 10 << 20 < calls.nbytes <= peak(1 << 30)


@pytest.fixture
def cohort(tmp_path):
    simulate(tmp_path / "g", Cohort(4000, 10_000, signals=12, missing_rate=0.01))
    y = np.loadtxt(tmp_path / "g.pheno.tsv", skiprows=1, usecols=2)
    return mc.open_genotypes(tmp_path / "g"), y


def test_the_budget_does_not_change_the_model(cohort):
    streamed, held = (mc.select(*cohort, memory=memory) for memory in ("64M", "8G"))
    assert budget_of("64M").mapped < cohort[0].parts[0].nbytes
    assert len(held.selected) > 8
    assert [step[:3] for step in streamed.steps] == [step[:3] for step in held.steps]
    assert streamed.proxies.names == held.proxies.names


def test_a_file_that_shrinks_during_the_run_is_an_error_not_a_crash(cohort):
    def progress(label, done, total):
        if label == "pass 2":
            os.truncate(cohort[0].paths[0], 1000)

    with pytest.raises(mc.InputError, match=r"g\.bed: it has shrunk to 1,000 bytes"):
        mc.select(*cohort, threads=1, progress=progress)
