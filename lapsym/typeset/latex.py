"""Print a document as a standalone LaTeX article."""

from itertools import count, groupby

import sympy as sp

from lapsym.typeset.document import (
    Block,
    Bullets,
    Command,
    Document,
    Equation,
    Figure,
    Paragraph,
    Section,
    Sentence,
    Table,
    render_sentence,
    with_short_lines,
)
from lapsym.typeset.formula import formula_latex, formula_text
from lapsym.typeset.notation import escape_latex, notation_latex

_PREAMBLE = r"""\documentclass[11pt,a4paper]{article}
\usepackage[T1]{fontenc}
\usepackage{lmodern,amsmath,amssymb,graphicx,booktabs}
\usepackage[margin=25mm]{geometry}
\setlength{\parindent}{0pt}
\setlength{\parskip}{0.5em}
\setlength{\emergencystretch}{\linewidth}
\allowdisplaybreaks
% \fit shrinks a formula or table that is wider than the line, and leaves any other alone.
\newsavebox{\fitbox}
\newcommand{\fit}[2][0.9]{\sbox{\fitbox}{#2}\ifdim\wd\fitbox>#1\linewidth
  \resizebox{#1\linewidth}{!}{\usebox{\fitbox}}\else\usebox{\fitbox}\fi}
"""
# Shorter formulas always fit, and are left bare so that they can be pasted into a paper.
_SAFE_WIDTH = 50
_TABLE_ROWS = 36


def to_latex(document: Document) -> str:
    lines = [_PREAMBLE + rf"\title{{{_sentence(document.title)}}}", r"\author{}", r"\date{}"]
    lines += [r"\begin{document}", r"\maketitle", r"\vspace{-4em}"]
    names = count(1)
    for section in document.sections:
        lines += _heading(section)
        for is_equation, blocks in groupby(with_short_lines(section, names), lambda block: isinstance(block, Equation)):
            run = list(blocks)
            lines.append(_display(run) if is_equation else "\n\n".join(map(_block, run)))
    return "\n".join([*lines, "", r"\end{document}", ""])


def equation_latex(equation: Equation) -> str:
    subject = "" if equation.subject is None else formula_latex(equation.subject, points=equation.points)
    formula = "" if equation.formula is None else formula_latex(equation.formula, points=equation.points)
    if equation.multiplies and equation.formula is not None:
        formula = rf"\left({formula}\right)" if equation.formula.is_Add else "" if formula == "1" else formula + r"\,"
    return " ".join(filter(None, [subject, notation_latex(equation.before), formula, notation_latex(equation.after)]))


def _heading(section: Section) -> list[str]:
    if section.step is None:
        return ["", rf"\section*{{{section.title}}}"] if section.title else [""]
    opening = ["", r"\section*{Derivation}"] if section.step == 1 else []
    return [*opening, "", rf"\subsection*{{Step {section.step}. {section.title}}}"]


def _display(equations: list) -> str:
    lines = []
    for equation in equations:
        line = equation_latex(equation)
        formulas = [part for part in (equation.subject, equation.formula) if part is not None]
        width = len(equation.before + equation.after) / 2 + sum(len(formula_text(f, points=True)) for f in formulas)
        lines.append(rf"\fit{{$\displaystyle {line}$}}" if width > _SAFE_WIDTH else line)
    return "\\begin{gather}\n" + ", \\\\\n".join(lines) + ".\n\\end{gather}"


def _inline(formula: sp.Basic) -> str:
    source = f"${formula_latex(formula)}$"
    return rf"\fit{{{source}}}" if len(formula_text(formula)) > _SAFE_WIDTH else source


def _sentence(parts: Sentence) -> str:
    return render_sentence(
        parts,
        lambda prose: prose.replace("%", r"\%"),
        lambda source: f"${notation_latex(source)}$",
        escape_latex,
        _inline,
    )


def _table(table: Table) -> str:
    header, *rows = [" & ".join(_sentence((cell,)) for cell in row) + r" \\" for row in (table.header, *table.rows)]
    opening = [
        rf"\par\nopagebreak{{\centering\small\fit[1]{{\begin{{tabular}}{{{'l' * len(table.header)}}}",
        r"\toprule",
        header,
    ]
    pages = [rows[start : start + _TABLE_ROWS] for start in range(0, len(rows), _TABLE_ROWS)]
    closing = [r"\bottomrule", r"\end{tabular}}\par}\medskip"]
    return "\n".join(line for page in pages for line in [*opening, r"\midrule", *page, *closing])


def _block(block: Block) -> str:
    if isinstance(block, Paragraph):
        return _sentence(block.parts)
    if isinstance(block, Bullets):
        items = [rf"\item {_sentence(item)}" for item in block.items]
        return "\n".join([r"\begin{itemize}\setlength{\itemsep}{0pt}", *items, r"\end{itemize}"])
    if isinstance(block, Table):
        return _table(block)
    if isinstance(block, Command):
        return rf"\begin{{quote}}\raggedright\small\ttfamily {escape_latex(block.text)}\end{{quote}}"
    assert isinstance(block, Figure)
    image = rf"\includegraphics[width=\linewidth,height=0.8\textheight,keepaspectratio]{{{block.file_name}}}"
    return "\n".join(
        [r"\begin{figure}[htbp]\centering", image, rf"\caption{{{_sentence((block.caption,))}}}", r"\end{figure}"]
    )
