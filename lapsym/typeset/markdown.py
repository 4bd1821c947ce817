"""Print a document as Markdown, with LaTeX mathematics between dollar signs."""

import re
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
from lapsym.typeset.formula import formula_latex
from lapsym.typeset.latex import equation_latex
from lapsym.typeset.notation import notation_latex
from lapsym.typeset.text import printable


def to_markdown(document: Document) -> str:
    chunks, names = [f"# {_sentence(document.title)}"] if document.title else [], count(1)
    for section in document.sections:
        if section.title:
            chunks.append(f"## Step {section.step}. {section.title}" if section.step else f"## {section.title}")
        chunks += map(_block, with_short_lines(section, names))
    return "\n\n".join(chunks) + "\n"


def _escape(text: str) -> str:
    """Character references stay text in every dialect, where a backslash can start mathematics."""
    return re.sub(r"[\\`*_{}\[\]<>#|$&~!]|^[-+=\d]", lambda found: f"&#{ord(found[0])};", printable(text))


def _mathematics(source: str) -> str:
    return f"${source.strip()}$"


def _sentence(parts: Sentence) -> str:
    return render_sentence(
        parts,
        str,
        lambda source: _mathematics(notation_latex(source)),
        _escape,
        lambda f: _mathematics(formula_latex(f)),
    )


def _block(block: Block) -> str:
    if isinstance(block, Paragraph):
        return _sentence(block.parts)
    if isinstance(block, Equation):
        return f"$$\n{equation_latex(block)}\n$$"
    if isinstance(block, Bullets):
        return "\n".join(f"- {_sentence(item)}" for item in block.items)
    if isinstance(block, Table):
        rows = [[_sentence((cell,)).replace("|", r"\vert ") for cell in row] for row in (block.header, *block.rows)]
        rows.insert(1, ["---"] * len(block.header))
        return "\n".join(f"| {' | '.join(row)} |" for row in rows)
    if isinstance(block, Command):
        return f"~~~console\n$ {printable(block.text)}\n~~~"
    return f"![{_sentence((block.caption,))}]({block.file_name})"
