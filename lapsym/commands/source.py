"""Find the construction that a caller means."""

import os
from pathlib import Path
from typing import Any

from lapsym import catalog
from lapsym.spec.construction import Construction
from lapsym.spec.errors import InputError
from lapsym.spec.files import read_construction

Source = Construction | str | os.PathLike[str] | None


def resolve(source: Source, keys: dict[str, Any]) -> Construction:
    """A construction, a catalogue name or a TOML file, with `keys` overriding it."""
    if source is None:
        return Construction.from_dict({key: value for key, value in keys.items() if value is not None})
    if not isinstance(source, Construction | str | os.PathLike):
        raise InputError(f"expected a Construction, a catalogue name or a TOML file, not {type(source).__name__}.")
    if not isinstance(source, Construction):
        is_name = isinstance(source, str) and (source in catalog.names() or not _looks_like_file(source))
        source = catalog.load(str(source)) if is_name else read_construction(Path(source))
    return source.replace(**keys)


def _looks_like_file(text: str) -> bool:
    return "." in text or os.sep in text or os.path.isfile(text)  # noqa: PTH113
