"""Named constructions. Each is a TOML file in the format that users write, with a citation and no answers."""

import tomllib
from importlib.resources import files

from lapsym.spec.construction import Construction
from lapsym.spec.errors import InputError, shorten, suggest
from lapsym.spec.files import from_toml

__all__ = ["description", "load", "names"]


def names() -> list[str]:
    """The catalogue's names, in alphabetical order."""
    return sorted(item.name.removesuffix(".toml") for item in files(__name__).iterdir() if item.name.endswith(".toml"))


def load(name: str) -> Construction:
    """The construction of that name.

    Examples
    --------
    >>> load("knn").bandwidth
    'max(r(x), r(y))'
    """
    return from_toml(_text(name))


def description(name: str) -> str:
    return str(tomllib.loads(_text(name))["description"])


def _text(name: str) -> str:
    spelled = name.lower().replace("_", "-")
    if spelled not in names():
        raise InputError(f"'{shorten(name)}' is not in the catalogue. {suggest(spelled, names())}")
    return files(__name__).joinpath(f"{spelled}.toml").read_text(encoding="utf-8")
