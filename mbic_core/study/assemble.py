"""From the files that a user names to a study: one row for each sample, in every array."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mbic_core.errors import InputError
from mbic_core.files.genotypes import Genotypes
from mbic_core.files.kinship import read_kinship
from mbic_core.files.samples import Samples, read_samples
from mbic_core.files.tables import Table, read_list, read_table
from mbic_core.study import candidates, ids
from mbic_core.study.account import Account, Joined, Tally
from mbic_core.study.columns import Factors, MinusNine, Variables, variable_columns
from mbic_core.study.ids import ABSENT, Ids
from mbic_core.study.kinship import AlignedKinship
from mbic_core.study.traits import Family, TextColumnError, Trait, read_trait

_PEDIGREE = ("SID", "PAT", "MAT")


@dataclass(frozen=True)
class Plan:
    """The tables and filters of a study. The fields are the command's options of the same names."""

    pheno: Path | None = None
    pheno_name: Sequence[str] = ()
    covar: Path | None = None
    covar_name: Sequence[str] = ()
    categorical: Sequence[str] = ()
    offset_name: str | None = None
    no_ids: bool = False
    minus_nine: MinusNine | None = None
    family: Family | None = None
    rank_normalize: bool = False
    keep: Sequence[Path] = ()
    remove: Sequence[Path] = ()
    extract: Sequence[Path] = ()
    exclude: Sequence[Path] = ()
    chr: Sequence[str] = ()
    condition_list: Path | None = None
    kinship: Path | None = None


@dataclass(frozen=True, eq=False)
class Study:
    """What a search needs. A trait that cannot be analysed is kept as the reason why."""

    X: Genotypes | np.ndarray
    column_names: list[str]  # of a table; genotypes carry their own
    traits: dict[str, Trait | InputError]
    covariates: np.ndarray | None
    covariate_names: list[str]
    factors: Factors  # among the covariates
    offset: np.ndarray | None
    kinship: AlignedKinship | None
    account: Account

    def names(self, indices: Sequence[int] | np.ndarray) -> list[str]:
        """The names of some columns of X."""
        if isinstance(self.X, Genotypes):
            return self.X.variants.ids(indices)
        return [self.column_names[index] for index in indices]


def assemble(data: Genotypes | Table, plan: Plan) -> Study:
    """Join the plan's files to genotypes or to a table of candidates, and apply its filters."""
    cohort = _Cohort.of(data, plan)
    cohort.apply_lists()
    kinship = cohort.join_kinship(plan.kinship) if plan.kinship else None
    phenotypes = cohort.join(plan.pheno, "phenotypes") if plan.pheno else cohort.own_variables()
    adjusters = phenotypes
    if plan.covar and plan.covar != plan.pheno:
        adjusters = cohort.join(plan.covar, "covariates")
    elif isinstance(data, Table) and not plan.covar:
        adjusters = cohort.own_variables() if plan.pheno else phenotypes

    offset, offset_names = None, []
    if plan.offset_name is not None:
        owner = phenotypes if adjusters.table.find(plan.offset_name) is None else adjusters
        offset_names = owner.choose([plan.offset_name])
        offset = ids.gather(owner.numbers(offset_names[0]), owner.rows)
        cohort.samples.exclude(np.isnan(offset), f"missing {offset_names[0]}")

    trait_names, covariate_names = _choose_variables(
        data, plan, phenotypes, adjusters, offset_names
    )
    own = next((v for v in (phenotypes, adjusters) if v.table is data), None)
    if isinstance(data, Table):
        own = own or cohort.own_variables()
    categorical = _declared_factors(plan, covariate_names, adjusters, own)
    covariates: dict[str, np.ndarray] = {}
    for name in covariate_names:
        columns = _covariate(adjusters, name, name in categorical)
        cohort.samples.exclude(np.isnan(next(iter(columns.values()))), f"missing {name}")
        covariates |= columns
    factors = dict(adjusters.factors)

    X: Genotypes | np.ndarray
    if isinstance(data, Genotypes):
        X, tally, conditioned = _restrict_variants(data, plan, cohort)
        covariates |= conditioned
        column_names: list[str] = []
    else:
        assert own is not None
        taken = {*trait_names, *covariate_names, *offset_names}
        X, tally, column_names = _table_columns(own, plan, taken, categorical)

    traits, text_columns = _read_traits(phenotypes, trait_names, plan, cohort.samples.kept)
    matrix = np.column_stack(list(covariates.values())) if covariates else None
    account = Account(cohort.samples, tally, cohort.files, text_columns)
    return Study(
        X, column_names, traits, matrix, list(covariates), factors, offset, kinship, account
    )


@dataclass(frozen=True, eq=False)
class _Cohort:
    """The samples of the main data, to which the other files are joined."""

    data: Genotypes | Table
    plan: Plan
    samples: Tally
    files: list[Joined] = field(default_factory=list)

    @classmethod
    def of(cls, data: Genotypes | Table, plan: Plan) -> "_Cohort":
        n_samples = len(data) if isinstance(data, Table) else len(data.samples)
        return cls(data, plan, Tally("samples", n_samples))

    def ids(self) -> Ids:
        if isinstance(self.data, Genotypes):
            return Ids.of_samples(self.data.samples)
        return Ids.of_columns(self.data, self._own_id_columns(self.data))

    def apply_lists(self) -> None:
        if self.plan.keep:
            self.samples.exclude(~self._listed(self.plan.keep, "--keep"), "not in --keep")
        if self.plan.remove:
            self.samples.exclude(self._listed(self.plan.remove, "--remove"), "in --remove")

    def join(self, path: Path, role: str) -> Variables:
        if path.suffix.lower() in (".fam", ".psam"):
            listed = read_samples(path)
            variables = self._of_samples(listed, ids.match(self.ids(), Ids.of_samples(listed)))
        else:
            table = read_table(path)
            id_columns, rows = self._rows(table)
            pedigree = [j for j, name in enumerate(table.names) if name in _PEDIGREE]
            stem = "PHENO" if role == "phenotypes" else "COVAR"
            columns = variable_columns(table, [*id_columns, *pedigree], stem)
            variables = Variables(table, columns, rows, self.plan.minus_nine)
        if not variables.columns:
            raise InputError(
                f"{path} has sample IDs but no {role}. If its one column is data, in the order of "
                "the samples, give --no-ids."
            )
        self.samples.exclude(variables.rows == ABSENT, f"not in {path.name}")
        return self._record(variables, role)

    def join_kinship(self, path: Path) -> AlignedKinship:
        kinship = read_kinship(path)
        rows = ids.match(self.ids(), Ids.of_samples(kinship.samples))
        self.samples.exclude(rows == ABSENT, f"not in {path.name}")
        self.files.append(Joined("kinship", str(path), len(kinship.samples), _n_matched(rows)))
        return AlignedKinship(kinship.matrix, rows, kinship.is_king)

    def own_variables(self) -> Variables:
        """The variables that came with the main data: a .fam's phenotypes, a table's columns."""
        rows = np.arange(self.samples.n_read)
        if isinstance(self.data, Genotypes):
            return self._record(self._of_samples(self.data.samples, rows), "phenotypes")
        columns = variable_columns(self.data, self._own_id_columns(self.data), "V")
        return self._record(Variables(self.data, columns, rows, self.plan.minus_nine), "table")

    def _own_id_columns(self, table: Table) -> tuple[int, ...]:
        plan = self.plan
        needs_ids = plan.keep or plan.remove or plan.kinship
        is_joined = needs_ids or ((plan.pheno or plan.covar) and not plan.no_ids)
        return ids.named_id_columns(table) or ((0,) if is_joined else ())

    def _of_samples(self, samples: Samples, rows: np.ndarray) -> Variables:
        table, names = samples.table, samples.phenotype_names
        if table is None or not names:
            raise InputError(f"{samples.path} holds no phenotypes. Name a file with --pheno.")
        columns = {name: table.index(name) for name in names}
        return Variables(table, columns, rows, self.plan.minus_nine or "missing")

    def _rows(self, table: Table) -> tuple[tuple[int, ...], np.ndarray]:
        """A table's ID columns, and each sample's row in it."""
        if not self.plan.no_ids or ids.named_id_columns(table):
            samples = self.ids()
            columns = ids.id_columns(table, samples)
            return columns, ids.match(samples, Ids.of_columns(table, columns))
        if len(table) != self.samples.n_read:
            raise InputError(
                f"{table.path} has {len(table):,} rows; with --no-ids it needs one for each of "
                f"the {self.samples.n_read:,} samples, with NA for a missing value."
            )
        return (), np.arange(len(table))

    def _listed(self, paths: Sequence[Path], option: str) -> np.ndarray:
        samples = self.ids()
        listed = np.zeros(len(samples), bool)
        for table in map(read_list, paths):
            rows = Ids.of_columns(table, ids.id_columns(table, samples))
            found = ids.locate(samples, rows)
            if option == "--keep":
                ids.require_overlap(found, samples, rows)
            listed |= found != ABSENT
            self.files.append(Joined(option, str(table.path), len(table), _n_matched(found)))
        return listed

    def _record(self, variables: Variables, role: str) -> Variables:
        table, coded = variables.table, variables.codes_read_as_missing
        matched = _n_matched(variables.rows)
        self.files.append(Joined(role, str(table.path), len(table), matched, coded))
        return variables


def _n_matched(rows: np.ndarray) -> int:
    return int(np.count_nonzero(rows != ABSENT))


def _choose_variables(
    data: Genotypes | Table,
    plan: Plan,
    phenotypes: Variables,
    adjusters: Variables,
    offset: list[str],
) -> tuple[list[str], list[str]]:
    """The names of the traits and of the covariates. By default, all that their files hold."""
    traits, covariates = phenotypes.choose(plan.pheno_name), adjusters.choose(plan.covar_name)
    if not traits:
        if phenotypes.table is data:
            raise InputError("Name the table's response with --response, or give --pheno.")
        traits = [name for name in phenotypes.columns if name not in covariates + offset]
    if plan.covar and not covariates:
        covariates = [name for name in adjusters.columns if name not in traits + offset]
    if both := [name for name in traits if name in covariates]:
        raise InputError(f"{both[0]!r} is both a trait and a covariate; it can be only one.")
    if not traits or (plan.covar and not covariates and offset != list(adjusters.columns)):
        raise InputError(
            "The phenotypes and covariates have the same columns. "
            "Tell them apart with --pheno-name and --covar-name."
        )
    return traits, covariates


def _read_traits(
    phenotypes: Variables, names: list[str], plan: Plan, usable: np.ndarray
) -> tuple[dict[str, Trait | InputError], list[str]]:
    """The traits, and the columns of text that were passed over because nobody named them."""
    traits: dict[str, Trait | InputError] = {}
    for name in names:
        try:
            traits[name] = read_trait(
                phenotypes, name, usable, family=plan.family, rank_normalize=plan.rank_normalize
            )
        except InputError as error:
            traits[name] = error
    text = [name for name in names if isinstance(traits[name], TextColumnError)]
    if plan.pheno_name or text == names:
        return traits, []
    return {name: traits[name] for name in names if name not in text}, text


def _declared_factors(
    plan: Plan, covariates: list[str], adjusters: Variables, table: Variables | None
) -> set[str]:
    factors = set()
    for name in plan.categorical:
        if table is not None and table.table.find(name) is not None:
            factors.update(table.choose([name]))
        elif covariates and (spelling := adjusters.choose([name])[0]) in covariates:
            factors.add(spelling)
        else:
            raise InputError(f"--categorical names {name!r}, which is not among the covariates.")
    return factors


def _covariate(adjusters: Variables, name: str, categorical: bool) -> dict[str, np.ndarray]:
    try:
        return adjusters.design(name, categorical=categorical)
    except InputError as error:
        if categorical or not adjusters.is_numeric(name):
            raise
        raise InputError(f"{error} If the column is a factor, use --categorical.") from None


def _restrict_variants(
    genotypes: Genotypes, plan: Plan, cohort: _Cohort
) -> tuple[Genotypes, Tally, dict[str, np.ndarray]]:
    """The genotypes with only the candidates included, and the doses to condition on."""
    variants, usable = genotypes.variants, cohort.samples.kept
    tally = Tally("variants", len(variants))

    def listed(paths: Sequence[Path], option: str) -> np.ndarray:
        mask = np.zeros(len(variants), bool)
        for path in paths:
            found = variants.mask(names := candidates.read_names([path]))
            cohort.files.append(Joined(option, str(path), len(names), int(found.sum())))
            mask |= found
        return mask

    if genotypes.included is not None:
        tally.exclude(~genotypes.included, "skipped on reading")
    if plan.chr:
        tally.exclude(~candidates.on_chromosomes(variants, plan.chr), "not on --chr")
    if plan.extract:
        tally.exclude(~listed(plan.extract, "--extract"), "not in --extract")
    if plan.exclude:
        tally.exclude(listed(plan.exclude, "--exclude"), "in --exclude")
    conditioned = {}
    if plan.condition_list:
        names = candidates.read_names([plan.condition_list])
        indices = variants.locate(names)
        tally.exclude(np.isin(np.arange(len(variants)), indices), "in --condition-list")
        for name, index in zip(names, indices, strict=True):
            conditioned[f"dose of {name}"] = candidates.filled_doses(genotypes, index, usable)
    restricted = genotypes if tally.kept.all() else genotypes.restrict(tally.kept)
    return restricted, tally, conditioned


def _table_columns(
    table: Variables, plan: Plan, taken: set[str], categorical: set[str]
) -> tuple[np.ndarray, Tally, list[str]]:
    """The candidates of a table as a matrix, and their names."""
    names = list(table.columns)
    tally = Tally("columns", len(names))

    def among(listed: Sequence[str] | set[str]) -> np.ndarray:
        listed = set(listed)
        return np.array([name in listed for name in names], bool)

    tally.exclude(among(taken), "used as response or covariate")
    if plan.extract:
        tally.exclude(~among(table.choose(candidates.read_names(plan.extract))), "not in --extract")
    if plan.exclude:
        tally.exclude(among(table.choose(candidates.read_names(plan.exclude))), "in --exclude")
    kept = [names[column] for column in np.flatnonzero(tally.kept)]
    X, column_names, labels = candidates.table_candidates(table, kept, categorical)
    for name in labels:
        tally.exclude(among([name]), f"of labels ({name})")
    return X, tally, column_names
