"""Find the separator and the header of a text table from its first lines."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from mbic_core.files.spellings import MISSING_NUMBERS, QUANTITY

BLANKS = " "  # any run of spaces and tabs
SEPARATORS = ("\t", ";", ",", "|", BLANKS)
_KEY_NAME = re.compile(r"#? ?(fid|iid|chrom|id|id_1|eid|sample_?id|snp|rsid)", re.IGNORECASE)
_WORD = re.compile(r'"((?:[^"]|"")*)"(?![^ \t])|([^ \t]+)')
_QUANTITY = re.compile(QUANTITY)
_COLUMNS_EXAMINED = 50


@dataclass(frozen=True)
class Layout:
    separator: str
    width: int
    header: list[str] | None = None
    n_skipped: int = 0  # lines above the first row of data


def split(line: str, separator: str) -> list[str]:
    """The cells of one line, without their quotes and surrounding blanks."""
    if separator == BLANKS:
        return [bare or quoted.replace('""', '"') for quoted, bare in _WORD.findall(line)]
    if '"' not in line:
        return [cell.strip() for cell in line.split(separator)]
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def is_comment(line: str) -> bool:
    """Whether a line is a remark. A bare # is not enough: sample #12 must not be lost."""
    return line.startswith(("##", "# ")) or line.rstrip() == "#"


def table_layout(lines: list[str]) -> Layout:
    """The layout of a table that probably has a header, perhaps under a title."""
    for separator in SEPARATORS:
        if layout := _find_header(lines, separator):
            return layout
    layout = list_layout(lines, SEPARATORS)
    if layout.header is None:
        for number, cells in _rows(lines, layout.separator).items():
            if is_comment(lines[number]):
                continue
            if not any(cell and _is_value(cell) for cell in cells):
                return Layout(layout.separator, len(cells), _unmarked(cells), number + 1)
            break
    return layout


def list_layout(lines: list[str], separators: tuple[str, ...]) -> Layout:
    """The layout of a file whose first row is data unless it starts with a name such as FID."""
    lines = ["" if is_comment(line) else line for line in lines]
    layouts = []
    for separator in separators:
        rows = _rows(lines, separator)
        if not rows:
            continue
        widths = Counter(map(len, rows.values()))
        width, count = widths.most_common(1)[0]
        number, first = next(iter(rows.items()))
        layout = Layout(separator, width)
        if _KEY_NAME.fullmatch(first[0]):
            layout = Layout(separator, len(first), _unmarked(first), number + 1)
        if width > 1 and count == len(rows):
            return layout
        layouts.append(layout)
    # Either there is one column, or some rows are ragged and parsing will name the first of them.
    return max(layouts, key=lambda layout: layout.width > 1, default=Layout("\t", 1))


def _rows(lines: list[str], separator: str) -> dict[int, list[str]]:
    rows = {number: split(line, separator) for number, line in enumerate(lines)}
    return {number: cells for number, cells in rows.items() if any(cells)}


def _find_header(lines: list[str], separator: str) -> Layout | None:
    if separator != BLANKS and not any(separator in line for line in lines):
        return None
    rows = _rows(lines, separator)
    plain = {number: cells for number, cells in rows.items() if not is_comment(lines[number])}
    if not plain:
        return None
    body = list(plain.values())[len(plain) // 2 :]
    width = Counter(map(len, body)).most_common(1)[0][0]
    if width == 1:
        return None
    body = [cells for cells in body if len(cells) == width]
    n_filled = sum(map(any, zip(*body, strict=True)))
    numeric = [j for j in range(min(width, _COLUMNS_EXAMINED)) if _holds_numbers(body, j)]

    def names_columns(cells: list[str]) -> bool:
        return any(map(_KEY_NAME.fullmatch, cells[:2])) or not all(
            _is_value(cells[j]) for j in numeric
        )

    def is_keyed(cells: list[str]) -> bool:
        return cells[0].lstrip("#").upper() in ("FID", "IID") or bool(
            _KEY_NAME.fullmatch(cells[0])
            and len(cells) == width
            and numeric
            and not any(_is_value(cells[j]) for j in numeric)
        )

    # A row that starts with a name such as FID is the header. Otherwise, since titles fill fewer
    # cells than the table does, it is the first full row or, if columns lack names, one above.
    keyed = [number for number, cells in plain.items() if is_keyed(cells)][:1]
    full = (n for n, cells in plain.items() if 1 + sum(map(bool, cells[1:])) >= n_filled)
    first_full = next(full, max(plain))
    for number in keyed or [n for n in reversed(rows) if n <= first_full]:
        cells, is_quoted = rows[number], lines[number].startswith('"')
        is_one_name = (is_quoted or " " not in cells[0]) and number in plain and separator != ","
        if (len(cells) == 1 and not (width == 2 and is_one_name)) or re.match(
            r"#?FID +IID", cells[0], re.IGNORECASE
        ):
            continue
        header = _unmarked(cells)
        if len(cells) > width and not any(cells[width:]):
            del header[width:]
        elif len(cells) == width - 1 and not any(row[-1] for row in body):
            header.append("")
        elif len(cells) == width - 1 and _has_row_names(header, body, separator):
            header.insert(0, "")
            if is_quoted:  # as R writes names, so they need no numbers below them
                return Layout(separator, width, header, number + 1)
        is_full = len(header) >= width and 2 * sum(map(bool, header)) >= n_filled
        if keyed or (is_full and names_columns(header)):
            return Layout(separator, len(header), header, number + 1)
    return None


def _has_row_names(header: list[str], body: list[list[str]], separator: str) -> bool:
    """Whether rows start with labels that the header leaves out, as R's write.table has it."""
    labels = [row[0] for row in body]
    are_numbers = all(label.isascii() and label.isdigit() and len(label) < 10 for label in labels)
    if separator == ",":  # the extra field is more likely the tail of a decimal comma
        return are_numbers and all(int(a) < int(b) for a, b in pairwise(labels))
    are_names = not any(map(_is_value, labels)) and not _KEY_NAME.fullmatch(header[0])
    return len(set(labels)) == len(labels) and (are_numbers or are_names)


def _is_value(cell: str) -> bool:
    return cell.lower() in MISSING_NUMBERS or _QUANTITY.fullmatch(cell) is not None


def _holds_numbers(rows: list[list[str]], column: int) -> bool:
    cells = [row[column] for row in rows if row[column].lower() not in MISSING_NUMBERS]
    return 2 * sum(map(_is_value, cells)) > len(cells)


def _unmarked(header: list[str]) -> list[str]:
    return [header[0].lstrip("# "), *header[1:]]
