"""Print a document for a terminal."""

import textwrap
from itertools import count

from lapsym.typeset.document import (
    Block,
    Bullets,
    Command,
    Document,
    Equation,
    Paragraph,
    Sentence,
    Table,
    render_sentence,
    with_short_lines,
)
from lapsym.typeset.formula import formula_text
from lapsym.typeset.notation import notation_text

WIDTH = 100
# Holds a formula together while the lines are broken.
_GLUE = "\N{NO-BREAK SPACE}"


def to_text(document: Document) -> str:
    chunks, names = [_wrap(document.title)] if document.title else [], count(1)
    for section in document.sections:
        heading = [f"Step {section.step}. {section.title}" if section.step else section.title] if section.title else []
        blocks = [_block(block) for block in with_short_lines(section, names)]
        chunks.append(
            "\n".join([*heading, *(textwrap.indent(block, "  " * len(heading)) for block in blocks if block)])
        )
    return "\n\n".join(chunks)


def printable(text: str) -> str:
    """One line with no control characters, which would drive a terminal."""
    return " ".join("".join(character if character.isprintable() else " " for character in text).split())


def sentence_text(parts: Sentence, glue: str = " ") -> str:
    return render_sentence(
        parts,
        str,
        lambda source: notation_text(source).replace(" ", glue),
        printable,
        lambda formula: formula_text(formula).replace(" ", glue),
    )


def equation_text(equation: Equation) -> str:
    subject = "" if equation.subject is None else formula_text(equation.subject, points=equation.points)
    formula = "" if equation.formula is None else formula_text(equation.formula, points=equation.points)
    if equation.multiplies and equation.formula is not None:
        formula = f"({formula})" if equation.formula.is_Add else "" if formula == "1" else formula
        formula += " ·" if "/" in formula else ""
    return " ".join(filter(None, [subject, notation_text(equation.before), formula, notation_text(equation.after)]))


def _wrap(parts: Sentence, bullet: str = "") -> str:
    line = sentence_text(parts, _GLUE)
    hanging = " " * len(bullet)
    filled = textwrap.fill(line, WIDTH, initial_indent=bullet, subsequent_indent=hanging, break_on_hyphens=False)
    return filled.replace(_GLUE, " ")


def _block(block: Block) -> str:
    if isinstance(block, Paragraph):
        return _wrap(block.parts)
    if isinstance(block, Equation):
        return "    " + equation_text(block)
    if isinstance(block, Bullets):
        return "\n".join(_wrap(item, "- ") for item in block.items)
    if isinstance(block, Table):
        rows = [[sentence_text((cell,)) for cell in row] for row in (block.header, *block.rows)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        rows.insert(1, ["─" * width for width in widths])
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return "    " + printable(block.text) if isinstance(block, Command) else ""
