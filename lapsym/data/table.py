"""Read a table of numbers from a text file."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from lapsym.numeric.compile import Array
from lapsym.spec.errors import InputError, shorten

_MISSING = {"", "na", "n/a", "null", "none", "?", "-", "#n/a"}


@dataclass(frozen=True)
class Table:
    """The lines of data stay whole until they are read, as their cells would take several times the memory."""

    path: Path
    names: list[str]
    line_numbers: list[int]
    lines: list[str]
    separator: str

    def columns(self, chosen: list[int]) -> Array:
        cells = (row[index] for row in _split(self.lines, self.separator) for index in chosen)
        try:
            return np.asarray_chkfinite(np.fromiter(map(float, cells), float)).reshape(len(self.lines), len(chosen))
        except ValueError:
            rows = zip(self.line_numbers, _split(self.lines, self.separator), strict=True)
            places = ((number, index, row[index]) for number, row in rows for index in chosen)
            number, index, cell = next(at for at in places if not _is_number(at[2]) or not np.isfinite(float(at[2])))
        found = f"'{shorten(cell, 30)}' is not a number" if cell.strip() else "the value is missing"
        raise InputError(
            f"{self.path}, line {number}, column {shorten(self.names[index], 30)}: {found}. "
            "Mend it (decimals take a point), or choose the coordinates with --columns."
        )


def _split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _is_number(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return "_" not in cell


def read_table(path: Path) -> Table:
    """Titles above the header and empty rows are passed over."""
    numbers, lines = _lines_with_content(path)
    separator = next((mark for mark in "\t;|," if mark in lines[-1]), " ")
    lines, widths = _without_final_separators(lines, _widths(path, lines, separator), separator)
    last = next(_split(lines[-1:], separator))
    numeric = [index for index, cell in enumerate(last) if _is_number(cell)]
    if not numeric:
        raise InputError(
            f"{path}, line {numbers[-1]}: '{shorten(lines[-1], 40)}' has no number in it. "
            "Use a decimal point, and put nothing below the data."
        )
    start = next(index for index, row in enumerate(_split(lines, separator)) if _is_data(row, numeric, len(last)))
    if start == 0 and _counts_columns(list(islice(_split(lines, separator), 2))):
        start = 1
    header, width = next(_split([lines[start - 1]], separator)) if start else [], widths[start]
    if uneven := next((index for index in range(start, len(lines)) if widths[index] != width), None):
        raise InputError(
            f"{path}, line {numbers[uneven]}: {widths[uneven]} values, where line {numbers[start]} has {width}."
        )
    if len(header) != width:
        if len(header) > 1 and separator != " ":
            raise InputError(f"{path}, line {numbers[start - 1]}: {len(header)} names, for rows of {width} values.")
        header = [str(index + 1) for index in range(width)]
    return Table(path, [name.strip() for name in header], numbers[start:], lines[start:], separator)


def _lines_with_content(path: Path) -> tuple[list[int], list[str]]:
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    numbers = [number for number, line in enumerate(lines, 1) if line.strip(' \t,;|"') and not line.startswith("# ")]
    if not numbers:
        raise InputError(f"{path} holds no points.")
    return numbers, [lines[number - 1].strip(" ") for number in numbers]


def _widths(path: Path, lines: list[str], separator: str) -> list[int]:
    with suppress(csv.Error):
        widths = list(map(len, _split(lines, separator)))
        if len(widths) == len(lines):
            return widths
    raise InputError(f"{path}: a quotation mark is left open, or a cell runs over several lines.")


def _without_final_separators(lines: list[str], widths: list[int], separator: str) -> tuple[list[str], list[int]]:
    """Only if every full line ends in one. Otherwise it marks a missing value."""
    rows = list(zip(lines, widths, strict=True)) if all(line.endswith(separator) for line in lines[-50:]) else []
    if not rows or any(width >= widths[-1] and not line.endswith(separator) for line, width in rows):
        return lines, widths
    return [line.removesuffix(separator) for line in lines], [width - line.endswith(separator) for line, width in rows]


def _is_data(cells: list[str], numeric: list[int], width: int) -> bool:
    """A row with a gap or a slip in it is data too. It must be reported, not passed over as a title."""
    if len(cells) != width:
        return all(map(_is_number, cells))
    return any(_is_number(cells[index]) for index in numeric) or all(cell.strip().lower() in _MISSING for cell in cells)


def _counts_columns(rows: list[list[str]]) -> bool:
    """Whether the first row is the header 0, 1, 2, ... that pandas writes for unnamed columns."""
    names = rows[0][1:] if rows[0][0] == "" else rows[0]
    counts = names == [str(index) for index in range(len(names))]
    return counts and len(rows) > 1 and len(names) > 1 and (rows[0][0] == "" or all("." in cell for cell in rows[1]))
