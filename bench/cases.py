"""Every timed job, once: for the sweep beside peers, and for the regression suite.

A case is a function that prepares its input and returns a Job. Peers are imported only when
called, so the regression suite needs none of them.
"""

import math
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from harness import (
    DATA,
    MBIC,
    PLINK2,
    PYTHON,
    THREADS,
    autoregressive,
    cohort,
    exported,
    response,
    run,
    study_options,
)

import mbic_core as mc

Call = Callable[[], object]
OUT = DATA / "out"


class Job(NamedTuple):
    ours: Call
    peers: dict[str, Call]
    read: Call | None = None  # one plain reading of the input, the machine's limit for a pass


class Case(NamedTuple):
    group: str
    name: str
    prepare: Callable[[], Job]
    quick: bool


CASES: list[Case] = []


def add(
    group: str, name: str, prepare: Callable[..., Job], quick: bool = False, /, **how: Any
) -> None:
    CASES.append(Case(group, name, partial(prepare, **how), quick))


def omp(X: Any, y: np.ndarray, k: int) -> object:
    """Told a limit of twice the true size, and spared the standardising that it assumes."""
    from sklearn.linear_model import orthogonal_mp

    X = np.asarray(X)
    X = X if X.dtype.kind == "f" else X.astype(np.float32)
    return orthogonal_mp(X, y.astype(X.dtype), n_nonzero_coefs=max(2 * k, 10), precompute="auto")


def abess(X: Any, y: np.ndarray, k: int, family: str = "gaussian") -> object:
    from abess import linear

    name = {"gaussian": "Linear", "binomial": "Logistic", "poisson": "Poisson"}[family]
    model = getattr(linear, f"{name}Regression")(support_size=range(2 * k + 1), thread=THREADS)
    return model.fit(X, y)


def criterion_calls() -> Job:
    def bare(rss: float, n: int, k: int, p: int) -> float:
        return n * math.log(rss) + k * math.log(n) + 2 * k * math.log(p) - 2 * math.lgamma(k + 1)

    def thousand(criterion: Callable[..., float]) -> Call:
        return lambda: [criterion(2.5, 1000, 7, 50_000) for _ in range(1000)]

    return Job(thousand(mc.mbic2), {"the formula in math": thousand(bare)})


def start_up(command: list[str]) -> Job:
    return Job(
        partial(run, *command), {"import numpy": partial(run, *PYTHON, "-c", "import numpy")}
    )


def tiny() -> Job:
    X = autoregressive(100, 20, 0.5)
    y = response(X, 3)
    return Job(partial(mc.select, X, y), {"numpy.linalg.lstsq": partial(np.linalg.lstsq, X, y)})


add("Calls", "1,000 scalar `mbic2`", criterion_calls, True)
IMPORT = "import mbic_core; mbic_core.mbic2(2.5, 1000, 7, 50_000)"
add("Calls", "Import and one criterion", start_up, True, command=[*PYTHON, "-c", IMPORT])
add("Calls", "`mbic --help`", start_up, True, command=[*MBIC, "--help"])
add("Calls", "`select`, 100 x 20", tiny, True)


def matrix(
    shape: tuple[int, int, int] = (1000, 10_000, 20),
    rho: float = 0.5,
    store: Callable[[np.ndarray], Any] = np.asarray,
    with_abess: bool = False,
    unknown: float = 0,
    n_covariates: int = 0,
    **options: Any,
) -> Job:
    """Peers get what they can take: no missing values, and covariates as more columns."""
    n, p, k = shape
    plain = autoregressive(n, p, rho)
    y, X = response(plain, k), store(plain)
    theirs, their_y = (plain if np.isnan(np.asarray(X)[:, :9]).any() else X), y
    if unknown:
        y = np.where(np.random.default_rng(2).random(n) < unknown, np.nan, y)
        theirs, their_y = theirs[~np.isnan(y)], y[~np.isnan(y)]
    if n_covariates:
        options["covariates"] = autoregressive(n, n_covariates, 0, seed=3)
    peers = {"OMP": partial(omp, theirs, their_y, k)}
    if with_abess:
        peers["abess"] = partial(abess, theirs, their_y, k)
    return Job(
        partial(mc.select, X, y, threads=THREADS, **options),
        peers,
        partial(np.dot, plain, plain[0]),
    )


def as_frame(X: np.ndarray) -> Any:
    import pandas

    return pandas.DataFrame(X)


def with_gaps(X: np.ndarray) -> np.ndarray:
    return np.where(np.random.default_rng(4).random(X.shape) < 0.05, np.nan, X)


for shape in (200, 1000, 5), (1000, 10_000, 20), (2000, 50_000, 40):
    for order, store in ("C", np.asarray), ("Fortran", np.asfortranarray):
        name = f"{shape[0]:,} x {shape[1]:,}, {order} order"
        add("Dense", name, matrix, shape[0] < 2000, shape=shape, store=store, with_abess=True)
add("Dense", "1,000,000 x 200", matrix, shape=(1_000_000, 200, 20))
add("Dense", "100,000 x 100", matrix, True, shape=(100_000, 100, 10))
add("Dense", "200 x 1,000,000", matrix, shape=(200, 1_000_000, 5))

VARIED = "Dense, 1,000 x 10,000"
add(VARIED, "float32", matrix, True, store=lambda X: X.astype(np.float32))
add(VARIED, "int8", matrix, True, store=lambda X: (20 * X).astype(np.int8))
add(VARIED, "Data frame", matrix, True, store=as_frame)
add(VARIED, "5% of X missing", matrix, True, store=with_gaps)
add(VARIED, "A third of y missing", matrix, unknown=1 / 3)
add(VARIED, "40 covariates", matrix, n_covariates=40)
add(VARIED, "Correlation 0.97", matrix, True, rho=0.97)
add(VARIED, "No signal", matrix, shape=(1000, 10_000, 0))
add(VARIED, "`stepwise`", matrix, True, strategy="stepwise")
add(VARIED, "`forward`", matrix, strategy="forward")
add(VARIED, '`criterion="slope"`', matrix, criterion="slope")


def unmatched(shape: tuple[int, int, int], **options: Any) -> Job:
    return matrix(shape, **options)._replace(peers={})


def sparse_matrix() -> Job:
    from scipy import sparse

    X = sparse.random_array((2000, 50_000), density=0.01, format="csc", rng=0)
    y = response(X, 20, effect=10)
    peers = {"OMP, on a dense copy": partial(omp, X.toarray(), y, 20)}
    return Job(partial(mc.select, X, y, threads=THREADS), peers, partial(X.T.dot, y))


def family(name: str) -> Job:
    X = autoregressive(2000, 10_000, 0.5)
    latent, rng = response(X, 15), np.random.default_rng(5)
    y = 1.0 * (latent > 0 if name == "binomial" else rng.poisson(np.exp(latent / 5)))
    ours = partial(mc.select, X, y, family=name, threads=THREADS)
    return Job(ours, {"abess": partial(abess, X, y, 15, name)}, partial(np.dot, X, X[0]))


def scan() -> Job:
    from sklearn.feature_selection import f_regression

    X = autoregressive(1000, 10_000, 0.5)
    y = response(X, 20)
    peers = {"f_regression": partial(f_regression, X, y)}
    return Job(lambda: mc.scan(X, y, threads=THREADS).neg_log10_p, peers, partial(np.dot, X, X[0]))


def estimator() -> Job:
    from sklearn.linear_model import OrthogonalMatchingPursuit

    from mbic_core.estimators import MBICRegressor

    X = autoregressive(1000, 10_000, 0.5)
    y = response(X, 20)
    peers = {"OMP estimator": partial(OrthogonalMatchingPursuit(n_nonzero_coefs=40).fit, X, y)}
    return Job(partial(MBICRegressor().fit, X, y), peers, partial(np.dot, X, X[0]))


add(
    "Other calls",
    "`backward`, 2,000 x 300",
    unmatched,
    True,
    shape=(2000, 300, 10),
    strategy="backward",
)
add(
    "Other calls",
    "`exhaustive`, 200 x 40",
    unmatched,
    True,
    shape=(200, 40, 6),
    strategy="exhaustive",
)
add("Other calls", "Sparse, 2,000 x 50,000, 1% filled", sparse_matrix, True)
add("Other calls", "Binomial, 2,000 x 10,000", family, True, name="binomial")
add("Other calls", "Poisson, 2,000 x 10,000", family, name="poisson")
add("Other calls", "`scan`, 1,000 x 10,000", scan, True)
add("Other calls", "`MBICRegressor`, 1,000 x 10,000", estimator, True)


def plink_scan(
    prefix: Path,
    pheno: Path | None = None,
    covariates: bool = True,
    source: list[object] | None = None,
) -> Call:
    model = ["hide-covar", "--covar", f"{prefix}.covar.tsv"] if covariates else ["allow-no-covars"]
    inputs = [*(source or ["--bfile", prefix]), "--pheno", pheno or f"{prefix}.pheno.tsv"]
    return partial(run, *PLINK2, *inputs, "--glm", *model, "--out", OUT)


def read_bed(prefix: Path) -> Call:
    return lambda: np.memmap(f"{prefix}.bed", np.uint8, "r").max()


def mbic(command: str, *options: object) -> Call:
    return partial(run, *MBIC, command, *options, "--threads", THREADS, "--out", OUT)


def headline(name: str, command: str = "select") -> Job:
    prefix = cohort(name)
    peers = {
        "plink2, no covariates, complete calls": plink_scan(cohort("big"), covariates=False),
        "plink2, same input": plink_scan(prefix),
    }
    return Job(mbic(command, *study_options(prefix)), peers, read_bed(prefix))


def from_format(name: str, suffix: str) -> Job:
    prefix = cohort(name)
    source, study = exported(prefix, suffix), study_options(prefix)
    peers = {"plink2, same input": plink_scan(prefix, source=source.theirs)}
    if suffix == ".pgen":
        peers["our own time from .bed"] = mbic("select", *study)
    return Job(mbic("select", *source.ours, *study[2:]), peers)


def many_traits() -> Job:
    prefix = cohort(
        "traits", samples=20_000, variants=200_000, signals=10, covariates=10, traits=20
    )

    def separately() -> list[object]:
        return [
            mbic("select", *study_options(prefix), f"--pheno-name=Y{i + 1}")() for i in range(20)
        ]

    peers = {"plink2, same input": plink_scan(prefix), "our own 20 separate runs": separately}
    return Job(mbic("select", *study_options(prefix)), peers, read_bed(prefix))


HEADLINE = "Whole process, 20,000 x 200,000, 50 signals, 10 covariates"
add(HEADLINE, "`mbic select`", headline, name="big")
add(HEADLINE, "`mbic select`, 0.5% missing calls", headline, name="miss")
add(HEADLINE, "`mbic scan`", headline, name="big", command="scan")
add(HEADLINE, "`mbic select` from .pgen", from_format, name="big", suffix=".pgen")
add(HEADLINE, "20 traits of 10 signals", many_traits)


@cache
def varied_cohort(**changes: float) -> Path:
    settings = {"samples": 10_000, "variants": 100_000, "signals": 20, "covariates": 10} | changes
    return cohort(
        "-".join(["varied", *map(str, sum(changes.items(), ()))]).replace(".", "_"), **settings
    )


def genotypes(
    options: tuple[str, ...] = (), unknown: bool = False, command: str = "select", **changes: float
) -> Job:
    prefix = varied_cohort(**changes)
    pheno, inputs = Path(f"{prefix}.pheno.tsv"), study_options(prefix)
    if unknown:
        lines = pheno.read_text().splitlines(keepends=True)
        pheno = inputs[3] = DATA / "two-thirds.pheno.tsv"
        pheno.write_text("".join(line for i, line in enumerate(lines) if i % 3 != 1))
    peers = {"plink2, same input": plink_scan(prefix, pheno)}
    return Job(mbic(command, *inputs, *options), peers, read_bed(prefix))


def simulate() -> Job:
    ours = partial(
        run, *MBIC, "simulate", "--samples=10000", "--variants=20000", "--out", DATA / "made"
    )
    dummy = partial(run, *PLINK2, "--dummy", 10_000, 20_000, "--make-bed", "--out", OUT)
    return Job(ours, {"plink2 --dummy, without linkage": dummy})


def table_command(command: str, *options: str, **columns: np.ndarray) -> Job:
    DATA.mkdir(parents=True, exist_ok=True)
    path, values = DATA / f"{command}.csv", np.column_stack(list(columns.values()))
    np.savetxt(path, values, "%.6g", ",", header=",".join(columns), comments="")
    return Job(partial(run, *MBIC, command, *options, path, "--out", OUT), {})


def from_table() -> Job:
    X = autoregressive(1000, 2000, 0.5)
    columns = {"y": response(X, 10)} | {f"x{j}": x for j, x in enumerate(X.T)}
    job = table_command("select", "--response=y", "--table", **columns)
    script = (
        "import pandas; from sklearn.linear_model import orthogonal_mp; "
        f"X = pandas.read_csv('{DATA}/select.csv'); "
        "y = X.pop('y').to_numpy(); orthogonal_mp(X, y, n_nonzero_coefs=20)"
    )
    return job._replace(peers={"pandas and OMP": partial(run, *PYTHON, "-c", script)})


def calibrate() -> Job:
    size = np.arange(1.0, 201)
    noise = np.random.default_rng(6).normal(0, 0.3, 200)
    return table_command("calibrate", shape=size, contrast=500 * 0.6**size - size + noise)


def tumor() -> Job:
    from mbic_core.tumor.simulation import simulate

    sample = simulate(5, seed=0)
    return table_command("tumor", baf=sample.baf, lrr=sample.lrr, n_snps=sample.n_snps)


COHORT = "Whole process, 10,000 x 100,000, 20 signals, 10 covariates"
add(COHORT, "`mbic select`", genotypes, True)
add(COHORT, "`mbic scan`", genotypes, True, command="scan")
add(COHORT, "Rare variants", genotypes, min_maf=0.0005)
add(COHORT, "5% missing calls", genotypes, True, missing_rate=0.05)
add(COHORT, "A third without a phenotype", genotypes, unknown=True)
add(COHORT, "40 covariates", genotypes, covariates=40)
add(COHORT, "Linkage blocks of 200", genotypes, block_size=200)
add(COHORT, "No signal", genotypes, signals=0)
add(COHORT, "300 signals", genotypes, signals=300, heritability=0.8)
add(COHORT, "Binary trait", genotypes, prevalence=0.3)
add(COHORT, "`--structure pcs`", genotypes, options=("--structure", "pcs"))
add(COHORT, "`--report`", genotypes, options=("--report",))

SMALL = "Whole process, other"
add(
    SMALL,
    "`mbic select`, 2,000 x 20,000",
    genotypes,
    True,
    samples=2000,
    variants=20_000,
    signals=5,
)
add(
    SMALL,
    "The same, `--structure mixed`",
    genotypes,
    True,
    options=("--structure", "mixed"),
    samples=2000,
    variants=20_000,
    signals=5,
)
for suffix in ".bgen", ".vcf.gz":
    add(SMALL, f"From {suffix}, 20,000 x 5,000", from_format, name="narrow", suffix=suffix)
add(SMALL, "`--table`, 1,000 x 2,000", from_table, True)
add(SMALL, "`mbic calibrate`, 200 models", calibrate, True)
add(SMALL, "`mbic tumor`, 200 segments", tumor, True)
add(SMALL, "`mbic simulate`, 10,000 x 20,000", simulate, True)
add(SMALL, "`mbic demo`", lambda: Job(partial(run, *MBIC, "demo"), {}), True)
