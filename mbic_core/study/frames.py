"""Aligning pandas objects by sample ID. pandas is never imported: the caller brought it."""

from typing import Any

import numpy as np

from mbic_core.errors import InputError
from mbic_core.files.genotypes import Genotypes
from mbic_core.study.columns import Factors, dummy_code, indicators
from mbic_core.study.ids import ABSENT, Ids, gather, match


def align(
    data: Any,
    genotypes: Genotypes | None,
    row_index: Any | None,
    role: str,
    factors: Factors | None = None,
) -> tuple[np.ndarray, list[str]]:
    """A Series or frame as a float64 matrix with a row for each sample of X, and column names.

    Rows are matched to ``genotypes`` by ID, or to ``row_index`` where X is a frame; with neither
    they stay as they are. A sample that ``data`` lacks is NaN. ``role`` is the argument's name:
    text and categories are dummy-coded for ``"covariates"``, and refused otherwise. A column
    in ``factors`` is coded by the levels given there, and any other factor is added to it.
    """
    frame = data.to_frame(role if data.name is None else data.name) if data.ndim == 1 else data
    if genotypes is not None:
        frame = indexed_by_id(frame)
        # Row numbers would match IDs such as 1, 2, 3..., each to the wrong sample.
        if frame.index.names == [None] and frame.index.dtype.kind in "iu":
            raise InputError(
                f"{role} is indexed by what look like row numbers. Index it by sample ID (as text, "
                "or with a named index), or use to_numpy if it is in the order of the genotypes."
            )
        rows = match(Ids.of_samples(genotypes.samples), index_ids(frame.index, role))
    elif row_index is None or frame.index.equals(row_index):
        rows = np.arange(len(frame))
    else:
        rows = _rows_by_label(frame.index, row_index, role)

    factors = {} if factors is None else factors
    columns = [
        column
        for name, series in frame.items()
        for column in _design(str(name), series, rows, role, factors).items()
    ]
    matrix = np.array([values for _, values in columns]).reshape(len(columns), len(rows)).T
    return matrix, [name for name, _ in columns]


def is_id_column(name: Any) -> bool:
    return str(name).lstrip("#").upper() in ("FID", "IID")


def indexed_by_id(frame: Any) -> Any:
    """The frame with any FID and IID columns in its index, where they cannot pass for data."""
    columns = {str(name).lstrip("#").upper(): name for name in frame.columns if is_id_column(name)}
    if "IID" in columns:
        return frame.set_index([columns[key] for key in sorted(columns)])
    if not columns:
        return frame
    if frame.index.nlevels > 1 or frame.index.names == [None]:
        return frame.drop(columns=columns["FID"])
    return frame.set_index(columns["FID"], append=True).swaplevel()


def index_ids(index: Any, role: str) -> Ids:
    if index.nlevels > 2:
        raise InputError(f"{role} has {index.nlevels} index levels; expected IID, or FID and IID.")
    *fid, iid = (list(map(str, index.get_level_values(level))) for level in range(index.nlevels))
    return Ids(f"the index of {role}", iid, *fid)


def _rows_by_label(index: Any, row_index: Any, role: str) -> np.ndarray:
    if not index.is_unique:
        raise InputError(
            f"The index of {role} repeats {index[index.duplicated()][0]!r} and differs from X's, "
            "so their rows cannot be paired. Give each row its own label."
        )
    rows = index.get_indexer(row_index)
    if (rows == ABSENT).all():
        raise InputError(
            f"No label of {role} ({list(index[:3])}) is in the index of X ({list(row_index[:3])}). "
            "Give both the same index, or use to_numpy to pair rows by position."
        )
    # A step such as scaling often renumbers the rows of one side, and leaves their order.
    if len(index) == len(row_index) and (_is_renumbered(index) or _is_renumbered(row_index)):
        raise InputError(
            f"X and {role} have as many rows, but only one is indexed 0, 1, 2... Use to_numpy to "
            "pair rows by position, or reindex to pair them by label."
        )
    return rows


def _is_renumbered(index: Any) -> bool:
    return index.names == [None] and np.array_equal(index, np.arange(len(index)))


def _design(
    name: str, series: Any, rows: np.ndarray, role: str, factors: Factors
) -> dict[str, np.ndarray]:
    """A column as numbers, or as a factor if it is categorical or mostly text."""
    if name in factors:
        return indicators(name, _known_codes(name, series, rows, factors[name]), factors[name])
    if series.dtype.kind in "biuf":
        return {name: gather(series.to_numpy(np.float64, na_value=np.nan), rows)}
    codes, levels = series.factorize()
    labels = [str(level) for level in levels]
    numbers = np.array([*map(_as_number, levels), np.nan])[codes]
    is_text = (codes >= 0) & np.isnan(numbers)
    is_factor = series.dtype.name == "category" or 2 * is_text.sum() > (codes >= 0).sum()
    if is_factor and role == "covariates":
        order = sorted(range(len(labels)), key=lambda code: (labels[code].casefold(), labels[code]))
        ranks = np.append(np.argsort(order), -1)
        return dummy_code(name, gather(ranks[codes], rows, -1), [labels[i] for i in order], factors)
    if is_text.any():
        row = is_text.argmax()
        remedy = ", or make the column categorical" if role == "covariates" else ""
        raise InputError(
            f"{role}: {name!r} holds {labels[codes[row]]!r} for {series.index[row]!r}; "
            f"expected a number. Correct it{remedy}."
        )
    return {name: gather(numbers, rows)}


def _known_codes(name: str, series: Any, rows: np.ndarray, known: list[str]) -> np.ndarray:
    """Each sample's index into the known levels, or -1. The level "1" is also the number 1.0."""
    codes, levels = series.factorize()
    codes = gather(codes, rows, -1)
    by_text = {label: code for code, label in enumerate(known)}
    by_number = {_as_number(label): code for code, label in enumerate(known)}
    recoded = np.full(len(levels) + 1, -1)
    for code in np.unique(codes[codes >= 0]):
        level = levels[code]
        found = by_text.get(str(level), by_number.get(_as_number(level)))
        if found is None:
            raise InputError(
                f"covariates: {name!r} holds {str(level)!r}, which the model has not seen; "
                f"expected one of {', '.join(known[:12])}{', ...' * (len(known) > 12)}."
            )
        recoded[code] = found
    return recoded[codes]


def _as_number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return float("nan")  # a new object, so that no dict finds it again
