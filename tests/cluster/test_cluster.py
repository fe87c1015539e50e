"""A real cluster of two worker processes, on loopback, against one process."""

import os
import shutil
import signal
import socket
import threading
import time
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import psutil
import pytest

import mbic_core as mc
from mbic_core.cli import main
from mbic_core.cluster.connection import local_cluster
from mbic_core.cluster.passes import Cluster
from mbic_core.search.design import Design, NormBounds
from mbic_core.search.passes import Workers
from mbic_core.search.screen import Claim, Screen
from mbic_core.simulate import Cohort, simulate
from mbic_core.sources.candidates import Candidates

N, P = 601, 3000
pytestmark = pytest.mark.usefixtures("many_blocks")


@pytest.fixture(scope="module")
def client():
    with local_cluster(2, threads=2) as client:
        yield client


@pytest.fixture
def many_blocks(monkeypatch):
    monkeypatch.setattr("mbic_core.sources.packed.MAX_BLOCK_VARIANTS", 100)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("cohort") / "g"
    simulate(prefix, Cohort(N, P, missing_rate=0.01, traits=3, signals=8, heritability=0.7))
    return prefix


@pytest.fixture(scope="module")
def traits(prefix):
    return np.loadtxt(f"{prefix}.pheno.tsv", skiprows=1, usecols=(2, 3, 4))


def copy_of(prefix, target):
    for suffix in (".bed", ".bim", ".fam"):
        shutil.copy(f"{prefix}{suffix}", f"{target}{suffix}")
    return Path(f"{target}.bed")


def assert_same(fit, expected):
    assert len(expected.selected) > 1
    assert [step[:3] for step in fit.steps] == [step[:3] for step in expected.steps]
    assert (fit.names, fit.n_candidates) == (expected.names, expected.n_candidates)
    np.testing.assert_allclose(fit.coef, expected.coef, rtol=1e-7)
    if expected.proxies is not None:
        assert fit.proxies.names == expected.proxies.names
        assert fit.near_misses.names == expected.near_misses.names


def kill_a_worker_soon(client):
    """Stopped at once, it cannot finish its share of the next pass before it dies."""
    client.wait_for_workers(2)
    pid = min(client.run(os.getpid).values())
    os.kill(pid, signal.SIGSTOP)
    threading.Timer(0.2, os.kill, (pid, signal.SIGKILL)).start()
    return pid


@pytest.mark.parametrize(
    "options",
    [
        {"covariates": np.random.default_rng(0).standard_normal((N, 3))},
        {"weights": np.linspace(0.5, 2, N), "intercept": False, "strategy": "stepwise"},
        {"family": "binomial"},
        {"structure": "mixed"},
    ],
    ids=lambda options: next(iter(options)),
)
def test_workers_find_the_model_of_one_process(client, prefix, traits, options):
    genotypes = mc.open_genotypes(prefix)
    y = traits[:, 0] > 0 if "family" in options else traits[:, 0]
    assert_same(
        mc.select(genotypes, y, client=client, **options), mc.select(genotypes, y, **options)
    )


def test_many_traits_in_batches_over_two_restricted_files(
    client, prefix, traits, tmp_path, monkeypatch
):
    monkeypatch.setattr("mbic_core.models.analysis.MAX_BATCH", 2)
    genotypes = mc.open_genotypes([prefix, copy_of(prefix, tmp_path / "again")])
    genotypes = genotypes.restrict(np.arange(2 * P) // 750 % 3 != 1)
    traits = traits.copy()
    traits[::7, 0] = np.nan
    expected = mc.select_many(genotypes, traits)
    for name, fit in mc.select_many(genotypes, traits, client=client).items():
        assert_same(fit, expected[name])


def test_the_client_makes_no_pass_of_its_own(client, prefix, traits, monkeypatch):
    monkeypatch.setattr(Workers, "each", lambda *_: pytest.fail("a pass ran on the client"))
    fit = mc.select(mc.open_genotypes(prefix), traits[:, 0], structure="none", client=client)
    assert len(fit.selected)


def test_a_worker_killed_during_a_pass_costs_only_a_retry(client, prefix, traits):
    genotypes, killed = mc.open_genotypes(prefix), []

    def progress(label, done, total):
        if (label, done) == ("pass 2", 0):
            killed.append(kill_a_worker_soon(client))

    fit = mc.select(genotypes, traits[:, 0], client=client, progress=progress)
    assert_same(fit, mc.select(genotypes, traits[:, 0]))
    assert killed[0] not in client.run(os.getpid).values()


def test_what_earlier_passes_proved_is_rebuilt_after_a_loss(client, prefix, traits):
    """A model rarely shows a bound that is too small, so this compares the bounds themselves."""
    candidates, y = Candidates(mc.open_genotypes(prefix)), traits[:, 0]
    basis = np.linalg.qr(np.c_[np.ones(N), np.random.default_rng(1).random((N, 60))]).Q.T

    def scores(cluster):
        design = Design(candidates.source(np.arange(N)), np.empty((0, N)))
        screen = Screen(design, NormBounds(design), y)
        for depth in (1, 50, 61):
            if cluster and depth == 61:
                kill_a_worker_soon(client)
            yield screen.check(basis[:depth], [Claim(np.zeros(0), y.var() * N, 2, 3)])
        return screen.scores

    cluster = Cluster(client, candidates)
    with Workers(1, cluster=cluster) as remote, Workers(1) as local:
        found, expected = remote.finish(scores(cluster)), local.finish(scores(None))
    assert 100 < np.count_nonzero(expected >= 1) < P / 2
    np.testing.assert_allclose(found, np.where(expected >= 1, expected, 0), rtol=1e-12)


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda content: None, "No such file"),
        (lambda content: content[:-200], "shorter than the client's"),
        (lambda content: content[:3] + content[:2:-1], "differs from the client's"),
    ],
)
def test_an_unreadable_shard_is_named(client, prefix, traits, tmp_path, damage, reason):
    path = copy_of(prefix, tmp_path / "g")
    genotypes, content = mc.open_genotypes(path), damage(path.read_bytes())
    path.unlink()  # the client keeps the file that it opened
    if content:
        path.write_bytes(content)
    with pytest.raises(mc.InputError, match=f"A worker cannot read .*g.bed: .*{reason}"):
        mc.select(genotypes, traits[:, 0], client=client)


def test_a_worker_with_another_version_is_refused(client, prefix, traits, monkeypatch):
    monkeypatch.setattr("mbic_core.cluster.transport._release", lambda: b"0.0.1\n")
    with pytest.raises(mc.InputError, match=r"the client has 0\.0\.1"):
        mc.select(mc.open_genotypes(prefix), traits[:, 0], client=client)


@pytest.fixture
def matrix():
    random = np.random.default_rng(2)
    X = random.integers(0, 3, (150, 900)).astype(np.float32)
    y = X[:, [5, 400, 899]] @ [1, -1, 1] + random.normal(0, 0.5, 150)
    X[random.random(X.shape) < 0.01] = y[::11] = np.nan
    return X, y


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("on_cluster", [False, True])
def test_a_dask_array_gives_the_model_of_its_values(client, matrix, masked, on_cluster):
    X, y = matrix
    chunked = da.from_array(np.nan_to_num(X, nan=-1).astype("i1") if masked else X, (80, 350))
    chunked = da.ma.masked_less(chunked, 0) if masked else chunked
    with dask.config.set(scheduler="synchronous"):
        assert_same(mc.select(chunked, y, client=client if on_cluster else None), mc.select(X, y))


def test_a_bad_column_is_numbered_as_in_the_whole_array(client, matrix):
    X, y = matrix
    X[3, 777] = np.inf
    with pytest.raises(mc.InputError, match="column 777 of X"):
        mc.select(da.from_array(X, (150, 350)), y, client=client)


def test_a_shard_that_kills_every_worker_and_a_lost_scheduler_are_clear_errors(matrix):
    def search(on_chunk):
        X = da.from_array(matrix[0], (150, 900)).map_blocks(on_chunk, meta=np.empty((0, 0)))
        mc.select(X, matrix[1], client=client)

    settings = {"distributed.scheduler.allowed-failures": 0, "distributed.comm.timeouts.connect": 1}
    with dask.config.set(settings), local_cluster(1, threads=1) as client:
        with pytest.raises(OSError, match="died on the same shard"):
            search(lambda chunk: os._exit(1))
        client.wait_for_workers(1)
        threading.Timer(0.3, client.cluster.sync, [client.cluster.scheduler.close]).start()
        with pytest.raises(OSError, match="gave up a pass"):
            search(lambda chunk: time.sleep(1) or chunk)


def test_what_workers_cannot_read_is_refused(client, prefix, matrix, traits, tmp_path):
    with pytest.raises(mc.InputError, match="leave the client out"):
        mc.select(*matrix, client=client)
    with pytest.raises(mc.InputError, match=r"expected a dask\.distributed\.Client"):
        mc.select(mc.open_genotypes(prefix), traits[:, 0], client="cluster")
    reordered = copy_of(prefix, tmp_path / "g")
    fam = reordered.with_suffix(".fam")
    fam.write_text("".join(fam.read_text().splitlines(keepends=True)[::-1]))
    with pytest.raises(mc.InputError, match="had to be decoded"):
        mc.select(mc.open_genotypes([prefix, reordered]), traits[:, 0], client=client)


def test_the_local_cluster_listens_on_loopback_only(client):
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    sockets = [each for process in processes for each in process.net_connections("tcp")]
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}


def test_the_command_writes_the_same_tables_on_a_cluster(client, prefix, tmp_path):
    def tables(*options):
        study = ["--bfile", str(prefix), "--pheno", f"{prefix}.pheno.tsv"]
        assert main(["select", *study, *options, "--out", f"{tmp_path}/out"]) == 0
        return [(tmp_path / f"out.{name}.tsv").read_text() for name in ("selected", "proxies")]

    assert tables("--scheduler", client.scheduler.address) == tables() == tables("--workers", "1")


def test_an_absent_scheduler_is_a_clear_error(prefix, tmp_path, capsys):
    study = ["--bfile", str(prefix), "--pheno", f"{prefix}.pheno.tsv", "--out", f"{tmp_path}/out"]
    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": 0.1}):
        deaf.bind(("127.0.0.1", 0))
        assert main(["select", *study, "--scheduler", f"127.0.0.1:{deaf.getsockname()[1]}"]) == 2
    assert "Cannot reach a Dask scheduler at 127.0.0.1" in capsys.readouterr().err
