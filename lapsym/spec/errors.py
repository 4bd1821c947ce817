"""The errors that users see. Each message names the cause and the mend."""

from collections.abc import Iterable
from difflib import get_close_matches


class LapsymError(ValueError):
    """Base class of every error that lapsym raises on purpose."""


class InputError(LapsymError):
    """The input cannot be read, or describes no graph."""


class NoLimitError(LapsymError):
    """The graph is well defined, and its Laplacian has no second-order limit."""

    def __str__(self) -> str:
        return f"no limit: {super().__str__()}"


class UnsupportedError(LapsymError):
    """There may be an answer, but lapsym cannot establish it."""

    def __str__(self) -> str:
        return f"unsupported: {super().__str__()}"


def suggest(word: str, known: Iterable[str]) -> str:
    """The sentence that follows "unknown name": the nearest known one, or else all of them."""
    names = sorted(known)
    nearest = get_close_matches(word.lower()[:60], names, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Known names: {', '.join(names)}."


def shorten(text: object, width: int = 60) -> str:
    """A user's text, made fit to quote in a one-line message."""
    line = "".join(character if character.isprintable() else " " for character in str(text))
    return line if len(line) <= width else line[: width - 3] + "..."
