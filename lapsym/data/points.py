"""Turn an array, a data frame or a file into points."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lapsym.data.table import read_table
from lapsym.numeric.compile import Array
from lapsym.spec.errors import InputError, shorten, suggest

MAX_MAGNITUDE = 1e100
_TEXT_FILES = (".csv", ".tsv", ".txt")
# What pandas and R call the row labels that they write.
_INDEX_NAMES = ("", "unnamed: 0")


@dataclass(frozen=True)
class Points:
    coordinates: Array
    fields: dict[str, Array]
    notes: tuple[str, ...]


def read_points(
    source: Any, columns: str | Sequence[Any] | None = None, fields: Mapping[str, Any] | None = None
) -> Points:
    """`columns` and text values of `fields` name columns: by their header, or by number from 1."""
    names, column, is_text = _open(source)
    given = {name: _find(value, names) if isinstance(value, str) else value for name, value in (fields or {}).items()}
    taken = [value for value in given.values() if isinstance(value, int)]
    if columns is None:
        chosen = [
            index
            for index, name in enumerate(names)
            if index not in taken and (index or name.lower() not in _INDEX_NAMES)
        ]
    else:
        chosen = [_find(str(name), names) for name in (columns.split(",") if isinstance(columns, str) else columns)]
    coordinates = column(chosen)
    if len(coordinates) < 2 or not chosen:
        raise InputError(
            f"a graph needs two or more points with one or more coordinates, not {len(coordinates)} × {len(chosen)}."
        )
    _require(np.abs(coordinates).max(1) <= MAX_MAGNITUDE, "of the points holds NaN, infinity or a value above 1e100")
    if (
        is_text
        and columns is None
        and len(chosen) > 1
        and len(coordinates) >= 10
        and np.all(np.diff(coordinates[:, 0]) == 1)
    ):
        raise InputError(
            f"column {shorten(names[chosen[0]], 30)} counts the rows, so it may be no coordinate. "
            f"Say which are, as in --columns {shorten(','.join(names[index] for index in chosen[1:]))}"
        )
    used = shorten(", ".join(names[index] for index in chosen))
    notes = (f"Read {len(coordinates):,} points, from the columns {used}.",) if is_text else ()
    values = {}
    for name, value in given.items():
        values[name] = column([value])[:, 0] if isinstance(value, int) else _numbers(value, f"field {name}")
        if values[name].shape != (len(coordinates),):
            raise InputError(f"field {name}: give one value for each of the {len(coordinates)} points.")
        _require(np.isfinite(values[name]) & (values[name] > 0), f"of the field {name} is not positive and finite")
    return Points(coordinates, values, notes)


def _require(good: Array, problem: str) -> None:
    if not good.all():
        raise InputError(f"row {np.argmin(good)} (counted from 0) {problem}. Remove or mend it.")


def _numbers(values: Any, label: str) -> Array:
    try:
        if np.iscomplexobj(values):
            raise TypeError
        return np.ascontiguousarray(values.filled(np.nan) if np.ma.is_masked(values) else values, dtype=float)
    except (TypeError, ValueError):
        raise InputError(
            f"{label}: expected a dense array of real numbers. In a table, choose numeric columns."
        ) from None


def _find(wanted: str, names: list[str]) -> int:
    wanted, folded = wanted.strip(), [name.lower() for name in names]
    if wanted in names or folded.count(wanted.lower()) == 1:
        return names.index(wanted) if wanted in names else folded.index(wanted.lower())
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    raise InputError(f"there is no column '{shorten(wanted)}'. {shorten(suggest(wanted, names), 200)}")


def _open(source: Any) -> tuple[list[str], Any, bool]:
    """The columns' names, a function from their positions to an array, and whether they come from a text file."""
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        try:
            if path.suffix.lower() in _TEXT_FILES:
                table = read_table(path)
                return table.names, table.columns, True
            if path.suffix.lower() != ".npy":
                raise InputError(f"cannot read points from {path}. Use a .csv, .tsv or .npy file.")
            source = _load_array(path)
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}.") from None
    if hasattr(source, "columns"):
        labels = list(source.columns)
        return (
            [str(label) for label in labels],
            lambda chosen: _numbers(source[[labels[i] for i in chosen]], "points"),
            False,
        )
    array = _numbers(source, "points")
    if array.ndim not in (1, 2):
        raise InputError(f"points: expected one row for each point, not an array of shape {array.shape}.")
    array = array[:, None] if array.ndim == 1 else array
    every = list(range(array.shape[1]))
    return [str(index + 1) for index in every], lambda chosen: array if chosen == every else array[:, chosen], False


def _load_array(path: Path) -> Array:
    try:
        return np.load(path, allow_pickle=False)
    except (ValueError, EOFError):
        raise InputError(f"{path} is not a whole .npy file of numbers. Save it with numpy.save.") from None
