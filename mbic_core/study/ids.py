"""Joining by sample ID. IDs are strings, compared exactly; row order never matters."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mbic_core.errors import InputError
from mbic_core.files.samples import Samples
from mbic_core.files.tables import Table

ABSENT = -1
_ID_NAMES = (
    "IID", "ID", "sample_id", "sampleid", "sample", "eid", "subject_id", "subject", "individual",
    "taxa", "accession",
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Ids:
    """The IDs of some rows, and where they come from."""

    origin: str
    iid: Sequence[str]
    fid: Sequence[str] | None = None

    @classmethod
    def of_samples(cls, samples: Samples) -> "Ids":
        return cls(str(samples.path), samples.iid, samples.fid)

    @classmethod
    def of_columns(cls, table: Table, columns: Sequence[int]) -> "Ids":
        """From a table's (FID, IID) or (IID,) columns."""
        fid = table.text(columns[0]) if len(columns) == 2 else None
        return cls(str(table.path), table.text(columns[-1]), fid)

    def __len__(self) -> int:
        return len(self.iid)

    def full(self, separator: str = " ") -> Sequence[str]:
        if self.fid is None:
            return self.iid
        return list(map(separator.join, zip(self.fid, self.iid, strict=True)))

    @cached_property
    def iids_are_unique(self) -> bool:
        return len(set(self.iid)) == len(self)

    @cached_property
    def has_families(self) -> bool:
        """False also where the FID only fills its column, with 0 or a copy of the IID."""
        return self.fid is not None and self.fid != self.iid and not set(self.fid) <= {"0", ""}

    def examples(self) -> str:
        return ", ".join(map(repr, self.full()[:3]))


def named_id_columns(table: Table) -> tuple[int, ...]:
    """The (FID, IID) or (IID,) columns, or none, going by the header alone."""
    family, individual = table.find("FID", "ID_1"), table.find("IID", "ID_2", *_ID_NAMES)
    if family is None and individual == 1 and table.find("family", "family_id", "famid") == 0:
        family = 0
    return tuple(column for column in (family, individual) if column is not None)


def id_columns(table: Table, samples: Ids) -> tuple[int, ...]:
    """The columns so named, or else the leading one or two, whichever names more samples."""
    if named := named_id_columns(table):
        return named
    if len(table.names) == 1:
        return (0,)

    def n_found(columns: tuple[int, ...]) -> int:
        ours, theirs = _keys(samples, Ids.of_columns(table, columns))
        return len(set(ours).intersection(theirs))

    single = n_found((0,))
    # R and pandas put row numbers, with no name, before the IDs.
    second = (1,) if table.names[0] == "" else (0, 1)
    return second if n_found(second) >= max(single, 1) else (0,)


def match(samples: Ids, rows: Ids) -> np.ndarray:
    """For each sample, the one row that describes it, or `ABSENT`."""
    if not rows.iids_are_unique and (repeated := _repeated(rows.full())) is not None:
        problem = f"lists sample {repeated!r} more than once"
        raise InputError(
            f"{rows.origin} {problem if repeated.strip() else 'has rows with no ID'}. "
            "Expected one row for each sample, with its ID in the first column or one named IID."
        )
    found = locate(samples, rows)
    require_overlap(found, samples, rows)
    return found


def locate(samples: Ids, rows: Ids) -> np.ndarray:
    """Like `match`, for a list that may repeat an ID or name no sample at all."""
    ours, theirs = _keys(samples, rows)
    if ours == theirs and samples.iids_are_unique:
        return np.arange(len(samples))
    position = {key: row for row, key in enumerate(theirs)}
    found = np.array([position.get(key, ABSENT) for key in ours], dtype=np.intp)
    for side, keys, other in ((samples, ours, rows), (rows, theirs, samples)):
        if not side.iids_are_unique:
            shared = set(ours).intersection(theirs)
            owners = dict(zip(side.full(), keys, strict=True))
            repeated = _repeated([key for key in owners.values() if key in shared])
            if repeated is not None:
                raise InputError(
                    f"{side.origin} has the IID {repeated!r} in more than one family, and "
                    f"{other.origin} has no FID to tell them apart. Give both an FID and an IID."
                )
    _refuse_near_misses(samples, rows, found, set(ours), theirs)
    return found


def require_overlap(found: np.ndarray, samples: Ids, rows: Ids) -> None:
    if (found == ABSENT).all():
        raise InputError(
            f"No ID in {rows.origin} ({rows.examples()}) is a sample of {samples.origin} "
            f"({samples.examples()}). Put the same IDs in the first column or one named IID."
        )


def gather(values: np.ndarray, rows: np.ndarray, fill: float = np.nan) -> np.ndarray:
    """``values[rows]``, with ``fill`` for `ABSENT`."""
    gathered = values[rows]
    gathered[rows == ABSENT] = fill
    return gathered


def _keys(samples: Ids, rows: Ids) -> tuple[Sequence[str], Sequence[str]]:
    """What to compare on each side."""
    if samples.fid is not None and rows.fid is not None:
        need_families = samples.has_families and rows.has_families
        if need_families or not (samples.iids_are_unique and rows.iids_are_unique):
            return samples.full("\0"), rows.full("\0")
    elif (samples.fid is None) != (rows.fid is None):
        # BGEN and VCF have one-part IDs, which PLINK writes as FID_IID.
        ours, theirs = samples.full("_"), rows.full("_")
        if len(set(ours).intersection(theirs)) >= len(set(samples.iid).intersection(rows.iid)):
            return ours, theirs
    return samples.iid, rows.iid


def _repeated(keys: Sequence[str]) -> str | None:
    return next((key for key, count in Counter(keys).items() if count > 1), None)


def _refuse_near_misses(
    samples: Ids, rows: Ids, found: np.ndarray, ours: set[str], theirs: Sequence[str]
) -> None:
    """Stop where an unmatched row is probably an unmatched sample, such as 007 saved as 7."""
    by_family = not samples.iids_are_unique and rows.fid is not None

    def blurred(ids: Ids, row: int) -> Hashable:
        parts = [ids.fid[row], ids.iid[row]] if by_family and ids.fid else [ids.iid[row]]
        return tuple(part.casefold().removesuffix(".0").lstrip("0") for part in parts)

    spare = {blurred(rows, row): row for row, key in enumerate(theirs) if key not in ours}
    for sample in np.flatnonzero(found == ABSENT).tolist() if spare else []:
        if (row := spare.get(blurred(samples, sample))) is not None:
            same_iid = samples.iid[sample] == rows.iid[row]
            raise InputError(
                f"{rows.origin} has {rows.full()[row]!r} where {samples.origin} has "
                f"{samples.full()[sample]!r}: the IDs differ only in "
                f"{'FID' if same_iid else 'zeros or letter case'}. Spell them alike, or "
                "delete the row if it is another sample."
            )
