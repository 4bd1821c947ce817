"""Read a table of numbers from a text file."""

import csv
from pathlib import Path

from lapsym.spec.errors import InputError, shorten

# A line's number, and its cells.
Row = tuple[int, list[str]]
_MISSING = {"", "na", "n/a", "null", "none", "?", "-", "#n/a"}


def is_number(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return "_" not in cell


def read_table(path: Path) -> tuple[list[str] | None, list[Row]]:
    """The header, if there is one, and the rows of data. Titles above the header and empty rows are passed over."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    numbered = [
        (number, line) for number, line in enumerate(lines, 1) if line.strip(' \t,;|"') and not line.startswith("# ")
    ]
    if not numbered:
        raise InputError(f"{path} holds no points.")
    separator = next((mark for mark in "\t;|," if mark in numbered[-1][1]), " ")
    reader = csv.reader((line.strip(" ") for _, line in numbered), delimiter=separator, skipinitialspace=True)
    try:
        rows = list(zip((number for number, _ in numbered), reader, strict=True))
    except (csv.Error, ValueError):
        raise InputError(f"{path}: a quotation mark is left open, or a cell runs over several lines.") from None
    if all(cells[-1] == "" for _, cells in rows[-50:]) and all(
        cells[-1] == "" or len(cells) < len(rows[-1][1]) for _, cells in rows
    ):
        # Every line ends in a separator.
        rows = [(number, cells[:-1] if cells[-1] == "" else cells) for number, cells in rows]
    numeric = [index for index, cell in enumerate(rows[-1][1]) if is_number(cell)]
    if not numeric:
        raise InputError(
            f"{path}, line {rows[-1][0]}: '{shorten(numbered[-1][1], 40)}' has no number in it. "
            "Use a decimal point, and put nothing below the data."
        )
    start = next(index for index, (_, cells) in enumerate(rows) if _is_data(cells, numeric, len(rows[-1][1])))
    header, data = (rows[start - 1][1] if start else None), rows[start:]
    if header is None and _counts_columns(data):
        header, data = data[0][1], data[1:]
    for number, cells in data:
        if len(cells) != len(data[0][1]):
            raise InputError(
                f"{path}, line {number}: {len(cells)} values, where line {data[0][0]} has {len(data[0][1])}."
            )
    if header is not None and len(header) != len(data[0][1]):
        if len(header) > 1 and separator != " ":
            raise InputError(
                f"{path}, line {rows[start - 1][0]}: {len(header)} names, for rows of {len(data[0][1])} values."
            )
        header = None
    return header and [name.strip() for name in header], data


def _is_data(cells: list[str], numeric: list[int], width: int) -> bool:
    """A row with a gap or a slip in it is data too. It must be reported, not passed over as a title."""
    if len(cells) != width:
        return all(map(is_number, cells))
    return any(is_number(cells[index]) for index in numeric) or all(cell.strip().lower() in _MISSING for cell in cells)


def _counts_columns(rows: list[Row]) -> bool:
    """Whether the first row is the header 0, 1, 2, ... that pandas writes for unnamed columns."""
    names = rows[0][1][1:] if rows[0][1][0] == "" else rows[0][1]
    counts = names == [str(index) for index in range(len(names))]
    return (
        counts and len(rows) > 1 and len(names) > 1 and (rows[0][1][0] == "" or all("." in cell for cell in rows[1][1]))
    )
