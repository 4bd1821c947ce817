"""What every result has in common: it prints as a document."""

from abc import ABC, abstractmethod
from typing import Any

from lapsym.typeset.document import Document, Equation
from lapsym.typeset.latex import equation_latex, to_latex
from lapsym.typeset.markdown import to_markdown
from lapsym.typeset.text import to_text


class Printable(ABC):
    @abstractmethod
    def document(self, brief: bool = False) -> Document:
        """The whole report, or with `brief` only its conclusion."""

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """Plain data, as ``--json`` prints it."""

    def to_text(self, brief: bool = False) -> str:
        return to_text(self.document(brief))

    def to_markdown(self) -> str:
        return to_markdown(self.document())

    def to_latex(self) -> str:
        """A standalone article."""
        return to_latex(self.document())

    def __repr__(self) -> str:
        return self.to_text(brief=True)

    def _repr_markdown_(self) -> str:
        return self.to_markdown()

    def _repr_latex_(self) -> str | None:
        blocks = [block for section in self.document(brief=True).sections for block in section.blocks]
        lines = [equation_latex(block) for block in blocks if isinstance(block, Equation)]
        return "$$\\begin{gathered}" + r" \\ ".join(lines) + "\\end{gathered}$$" if lines else None
