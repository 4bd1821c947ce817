"""Fixed notation is written once, in Unicode with TeX's ``^`` and ``_``, and printed for a terminal or for LaTeX."""

import re
import unicodedata

from lapsym.spec.vocabulary import GREEK

_LETTERS = {name: letter for letter, name in GREEK.items()}
_COMMANDS = {letter: f"\\{name} " for letter, name in GREEK.items()} | {
    "∇": r"\nabla ",
    "∂": r"\partial ",
    "∫": r"\int ",
    "∑": r"\sum ",
    "∞": r"\infty ",
    "→": r"\to ",
    "≤": r"\le ",
    "≠": r"\ne ",
    "≥": r"\ge ",
    "≪": r"\ll ",
    "≫": r"\gg ",
    "≈": r"\approx ",
    "∝": r"\propto ",
    "±": r"\pm ",
    "·": r"\cdot ",
    "×": r"\times ",
    "⟨": r"\langle ",
    "⟩": r"\rangle ",
    "‖": r"\|",
    "−": "-",
    "½": r"\tfrac12 ",
    "𝟙": r"\mathbf{1}",
}
_SUPERSCRIPTS = str.maketrans("0123456789T", "⁰¹²³⁴⁵⁶⁷⁸⁹ᵀ")
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_ESCAPES = {character: f"\\{character}" for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "`": r"\textasciigrave{}",
    "'": r"\textquotesingle{}",
    "[": "{[}",
    "]": "{]}",
    "-": "{-}",
    "–": "--",
    "—": "---",
    "’": "'",
    "‘": "`",
    "“": "``",
    "”": "''",
}


def notation_text(source: str) -> str:
    source = re.sub(r"\^\{(\d+)\}|\^([\dT])", lambda found: (found[1] or found[2]).translate(_SUPERSCRIPTS), source)
    source = re.sub(r"_(\d)", lambda found: found[1].translate(_SUBSCRIPTS), source)
    return re.sub(r"_\{([^{}]*)\}", r"_\1", re.sub(r"\^\{([^{}]*)\}", r"^(\1)", source)).replace("𝟙", "1")


def notation_latex(source: str) -> str:
    def word(found: re.Match[str]) -> str:
        if found[0] in ("log", "exp", "max", "min"):
            return f"\\{found[0]}"
        return f"\\,{found[0]}" if re.fullmatch("d[a-z]", found[0]) else f"\\operatorname{{{found[0]}}}"

    source = re.sub(r"[A-Za-z]{2,}", word, source).replace("^T", r"^{\top}")
    return "".join(_COMMANDS.get(character, character) for character in source)


def _with_subscript(name: str) -> str:
    """A12 is set as A_12."""
    return re.sub(r"^([A-Za-z])(\d+)$", r"\1_\2", name)


def name_text(name: str) -> str:
    stem, _, index = _with_subscript(name).partition("_")
    if index.isdigit():
        return _LETTERS.get(stem, stem) + index.translate(_SUBSCRIPTS)
    return _LETTERS[stem] + name[len(stem) :] if stem in _LETTERS else name


def name_latex(name: str) -> str:
    """A parameter's or field's name. The language allows only letters, digits and underscores in one."""
    name = _with_subscript(name)
    stem, _, index = name.partition("_")
    short = stem in _LETTERS or len(stem) == 1
    if short and (stem == name or index.isdigit() or (len(index) == 1 and index.isalpha())):
        return (f"\\{stem}" if stem in _LETTERS else stem) + (f"_{{{index}}}" if index else "")
    return r"\mathrm{" + name.replace("_", r"\_") + "}"


def escape_latex(text: str) -> str:
    """Users' text, as LaTeX that prints it, does nothing else, and can break anywhere in a long word."""

    def word(found: re.Match[str]) -> str:
        return (r"\allowbreak{}" if len(found[0]) > 24 else "").join(map(_escape_character, found[0]))

    return re.sub(r"\S+", word, " ".join(unicodedata.normalize("NFC", text).split()))


def _escape_character(character: str) -> str:
    if character in _ESCAPES:
        return _ESCAPES[character]
    if character in _COMMANDS:
        return f"${_COMMANDS[character]}$"
    # pdflatex knows Latin-1 and most of Latin Extended-A. It would stop at any other letter.
    if character.isprintable() and ord(character) < 0x17F and character not in "ĦħĸĿŀŉŦŧ":
        return character
    return f"{{[}}U+{ord(character):04X}{{]}}"
