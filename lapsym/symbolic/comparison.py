"""Limits side by side."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import sympy as sp

from lapsym.symbolic.equality import equal, proportional
from lapsym.symbolic.limit import Limit
from lapsym.symbolic.tidy import varying_part
from lapsym.typeset.document import Block, Bullets, Document, Inline, Plain, Section, Sentence, Table, joined, say
from lapsym.typeset.formula import formula_text
from lapsym.typeset.printable import Printable

_WIDEST_CELL = 34


@dataclass(frozen=True, repr=False)
class Comparison(Printable):
    """The limits of several constructions, by name."""

    limits: Mapping[str, Limit]

    @property
    def same_limit(self) -> list[list[str]]:
        """Groups whose random-walk operators are equal up to a constant factor."""
        return self._groups(
            lambda a, b: _same_q(a, b) and proportional(a.findings.operator.speed, b.findings.operator.speed)
        )

    @property
    def same_q(self) -> list[list[str]]:
        return self._groups(_same_q)

    def _groups(self, alike: Callable[[Limit, Limit], bool]) -> list[list[str]]:
        groups: list[list[str]] = []
        for name, limit in self.limits.items():
            group = next((group for group in groups if alike(self.limits[group[0]], limit)), None)
            if group is None:
                groups.append([name])
            else:
                group.append(name)
        return [group for group in groups if len(group) > 1]

    def document(self, brief: bool = False) -> Document:
        long: list[Sentence] = []

        def cell(name: str, quantity: str, formula: sp.Expr | None) -> Inline:
            if formula is None:
                return "none"
            shape = varying_part(formula)
            for candidate in (formula, sp.Symbol("c") * shape):
                if len(formula_text(candidate)) <= _WIDEST_CELL and not candidate.has(
                    sp.Integral, sp.gamma, sp.lowergamma
                ):
                    return candidate
            long.append((Plain(name), f": {quantity} is ", shape, ", up to a constant."))
            return "see below"

        rows = tuple(
            (
                Plain(name),
                cell(name, "$q$", limit.findings.operator.q),
                cell(name, "the speed", limit.findings.operator.speed),
                cell(name, "the degree", limit.findings.degree),
                sp.Symbol("h") ** limit.findings.bias_order,
                limit.status,
            )
            for name, limit in self.limits.items()
        )
        blocks: list[Block] = [Table(("construction", "$q$", "speed", "degree", "bias", "status"), rows)]
        blocks += [
            say("Each $c$ is a constant of its own, which the derivation gives."),
            Bullets((*self._verdicts(), *long)),
        ]
        return Document(("Limits side by side",), (Section("", tuple(blocks)),))

    def _verdicts(self) -> list[Sentence]:
        def names(group: list[str]) -> Sentence:
            return joined([Plain(name) for name in group])

        same, found = self.same_limit, []
        found += [("The same limit, up to a constant factor: ", *names(group), ".") for group in same]
        found += [
            ("The same $q$, at different speeds: ", *names(group), ".") for group in self.same_q if group not in same
        ]
        return list(found) or [("No two of these share a limit.",)]

    def to_json(self) -> dict[str, Any]:
        limits = {name: limit.to_json() for name, limit in self.limits.items()}
        return {"format": 1, "limits": limits, "same_limit": self.same_limit, "same_q": self.same_q}


def _same_q(first: Limit, second: Limit) -> bool:
    same_dimension = first.construction.lowered.dimension == second.construction.lowered.dimension
    return same_dimension and equal(first.findings.operator.log_q_slope, second.findings.operator.log_q_slope)
