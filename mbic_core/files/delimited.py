"""Turn delimited text into Arrow columns of strings, a block of lines at a time."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from mbic_core.errors import InputError
from mbic_core.files.arrays import take, to_numpy
from mbic_core.files.layout import BLANKS, Layout, is_comment

BLOCK_BYTES = 1 << 24
_MAX_BLOCKS_AT_ONCE = 32
_HEAD_LINES = 60
_MAX_LINES_IN_CELL = 100
_CODECS = {".gz": "gzip", ".bgz": "gzip", ".zst": "zstd", ".bz2": "bz2"}
_TAB, _NEWLINE, _SPACE, _QUOTE = b'\t\n "'


def parse(
    path: Path, find_layout: Callable[[list[str]], Layout], *, may_be_empty: bool = False
) -> Iterator[tuple[Layout, pa.Table, np.ndarray]]:
    """Yield the layout, the cells and the line number of each row, for at least one block."""
    try:
        blocks = _blocks(path)
        text = next(blocks, b"").removeprefix(b"\xef\xbb\xbf")
        while _size(head := _head(text)) == len(text) and (more := next(blocks, b"")):
            text += more
        if not (may_be_empty or any(map(bytes.strip, head))):
            raise InputError(f"{path} is empty.")
        layout = find_layout([line.decode() for line in head])
        start = _size(head[: layout.n_skipped])
        first_line, text = text.count(b"\n", 0, start) + 1, text[start:]
        # Each piece parsed has a cost for every column, so wide tables take larger pieces.
        blocks_at_once = min(1 + layout.width // 4096, _MAX_BLOCKS_AT_ONCE)
        while True:
            text = b"".join([text, *islice(blocks, blocks_at_once - 1)])
            cells = _parse_block(path, text, layout, first_line)
            rows = _filled_rows(cells)
            yield layout, cells if len(rows) == len(cells) else take(cells, rows), first_line + rows
            first_line += len(cells)
            if not (text := next(blocks, b"")):
                return
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV or TSV in UTF-8.") from None
    except (OSError, csv.Error, pa.ArrowInvalid) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', 0) or error}.") from None


def _blocks(path: Path) -> Iterator[bytes]:
    """Pieces of the file that end where a row ends, with every line end made \\n."""
    with path.open("rb") as file:
        codec = _CODECS.get(path.suffix.lower())
        stream = pa.CompressedInputStream(file, codec) if codec else file
        rest = b""
        while block := stream.read(BLOCK_BYTES):
            text = rest + block
            end = _last_row_end(text)
            rest = text[end:]
            if end:
                yield _unix_lines(text[:end])
        if rest:
            yield _unix_lines(rest)


def _last_row_end(text: bytes) -> int:
    """The last line end outside quotes. If none is near, a lone quote (5") is to blame."""
    end = last = text.rfind(b"\n") + 1
    n_quotes = text.count(b'"', 0, end) if b'"' in text else 0
    for _ in range(_MAX_LINES_IN_CELL):
        if n_quotes % 2 == 0:
            return end
        start = text.rfind(b"\n", 0, end - 1) + 1
        n_quotes, end = n_quotes - text.count(b'"', start, end), start
    return last


def _unix_lines(text: bytes) -> bytes:
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return text if text.endswith(b"\n") else text + b"\n"


def _head(text: bytes) -> list[bytes]:
    """The leading lines, enough of them to show the layout."""
    lines, n_rows = [], 0
    stream = io.BytesIO(text)
    for line in stream:
        while line.count(b'"') % 2 and re.search(rb'(^|[,;\t])"[^"]*\Z', line):
            if not (more := stream.readline()) or len(line) > 1 << 16:
                break
            line += more  # a line break within quotes
        lines.append(line.removesuffix(b"\n"))
        n_rows += bool(line.strip()) and not line.startswith(b"#")
        if n_rows >= _HEAD_LINES or (n_rows >= 10 and stream.tell() > 1 << 18):
            break
    return lines


def _size(lines: list[bytes]) -> int:
    return sum(map(len, lines)) + len(lines)


def _parse_block(path: Path, text: bytes, layout: Layout, first_line: int) -> pa.Table:
    if b"#" in text:
        text = re.sub(rb"(?m)^#.*", lambda m: b"" if is_comment(m[0].decode()) else m[0], text)
    separator = layout.separator
    if separator == BLANKS:
        text, separator = _blanks_to_tabs(text), "\t"
    elif b'"' in text:  # Arrow sees a quote only as the first character of a cell.
        text = re.sub(re.escape(separator).encode() + b' +"(?=[^",;\t\n])',
                      separator.encode() + b'"', text)  # fmt: skip
    try:
        cells = _read_csv(text, separator, layout.width)
        if b'"' not in text or len(cells) == text.count(b"\n"):
            return cells
    except pa.ArrowInvalid:
        pass
    return _read_csv(_even_rows(path, text, separator, layout.width, first_line), ",", layout.width)


def _read_csv(text: bytes, separator: str, width: int) -> pa.Table:
    names = [str(j) for j in range(width)]
    if not text:
        return pa.Table.from_arrays([pa.nulls(0, pa.string())] * width, names)
    block_size = max(1 << 20, min(width << 14, len(text) + 1))
    # Arrow's threads can outlive the call. One that frees Python's bytes while the interpreter
    # exits aborts the process, so they get a copy that Arrow owns.
    copy = pa.allocate_buffer(len(text))
    memoryview(copy).cast("B")[:] = text
    return pa.csv.read_csv(
        pa.BufferReader(copy),
        pa.csv.ReadOptions(column_names=names, block_size=block_size),
        pa.csv.ParseOptions(
            delimiter=separator, ignore_empty_lines=False, newlines_in_values=b'"' in text
        ),
        pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )


def _blanks_to_tabs(text: bytes) -> bytes:
    """Leave one tab between cells and none at the ends of lines. Quoted text stays as it is."""
    data = np.frombuffer(text, np.uint8)
    if b'"' not in text:
        spacing = data <= _SPACE
        if not (spacing[:1].any() or (spacing[1:] & spacing[:-1]).any()):
            return text.replace(b" ", b"\t")
    blank = (data == _SPACE) | (data == _TAB)
    if b'"' in text:
        blank &= ~np.logical_xor.accumulate(data == _QUOTE)
    keep = ~(blank & np.r_[True, (blank | (data == _NEWLINE))[:-1]])
    data, blank = np.where(blank, _TAB, data)[keep], blank[keep]
    return data[~(blank & np.r_[data[1:] == _NEWLINE, False])].tobytes()


def _even_rows(path: Path, text: bytes, separator: str, width: int, first_line: int) -> bytes:
    """Rewrite as CSV without surplus empty cells, or name the first row that does not fit."""
    even = io.StringIO()
    writer = csv.writer(even, quoting=csv.QUOTE_ALL)
    reader = csv.reader(io.StringIO(text.decode()), delimiter=separator, strict=True)
    line = first_line
    try:
        for cells in reader:
            if not any(map(str.strip, cells)):
                cells = [""] * width
            if len(cells) < width or any(map(str.strip, cells[width:])):
                raise InputError(
                    f"{path}, line {line}: expected {width} fields and found {len(cells)}. "
                    "Write NA for missing values, and quote values that contain the separator."
                )
            n_breaks = first_line + reader.line_num - line - 1  # within quotes
            writer.writerows([cells[:width], *[[""] * width] * n_breaks])  # keeps a row per line
            line += 1 + n_breaks
    except csv.Error:
        raise InputError(f'{path}, line {line}: a quote (") is not closed properly.') from None
    return even.getvalue().encode()


def _filled_rows(cells: pa.Table) -> np.ndarray:
    """The indices of the rows in which some cell holds more than blanks and dashes."""
    filled = np.zeros(len(cells), bool)
    for j in range(cells.num_columns):
        if filled.all():
            break
        filled |= to_numpy(pc.binary_length(pc.utf8_trim(cells.column(j), " \t\u00a0-"))) > 0
    return np.flatnonzero(filled)
