"""The answer: the operator that a graph's Laplacians converge to."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import sympy as sp

from lapsym.spec.construction import Construction
from lapsym.spec.symbols import k, without_assumptions, x
from lapsym.symbolic.operator import Operator
from lapsym.symbolic.probe import value_of
from lapsym.symbolic.tidy import tidy
from lapsym.typeset.document import Block, Bullets, Document, Equation, Plain, Section, Sentence, joined, say
from lapsym.typeset.printable import Printable
from lapsym.typeset.sympifiable import sympifiable
from lapsym.typeset.text import equation_text, sentence_text


@dataclass(frozen=True)
class Findings:
    """What a derivation established, in the engine's own symbols."""

    operator: Operator
    degree: sp.Expr
    bias_order: sp.Expr
    density_effect: Sentence
    # How h, k and n must move, and what parameters and fields must satisfy.
    rates: tuple[Sentence, ...]
    requirements: tuple[sp.Rel, ...]
    # Why the result is only formal. Empty where the theorem covers it.
    formal: tuple[Sentence, ...] = ()
    notes: tuple[Sentence, ...] = ()
    # Constants that depend on k, each with the equation that fixes it.
    constants: tuple[tuple[sp.Symbol, sp.Eq], ...] = ()
    # Short names for long constants, such as M₂ for an integral.
    names: tuple[tuple[sp.Expr, sp.Symbol], ...] = ()
    # Each statistic at x, and its limit.
    statistics: tuple[tuple[sp.Expr, sp.Expr], ...] = ()
    # For LLE: what multiplies the speed at finite h, in the curvatures' sum H and sum of squares S.
    curvature_factor: sp.Expr | None = None
    # For LLE: what ∇log q still has at finite h, where the ridge moves with h.
    fading_slope: sp.Expr = sp.S.Zero


@dataclass(frozen=True, repr=False)
class Limit(Printable):
    """The limit of a graph's Laplacians: (P − I)f/h² → constant · (½ diffusion Δf + drift·∇f) = speed · Δ_q f.

    Formulas use plain SymPy symbols, the ones that ``sympy.Symbol("m")`` and ``sympy.Function("p")`` make.
    """

    construction: Construction
    findings: Findings
    setting: tuple[Section, ...]
    steps: tuple[Section, ...]
    # Further results, as blocks of the report and by name.
    addenda: tuple[Block, ...] = ()
    extras: Mapping[str, Any] = field(default_factory=dict)

    def extended(
        self,
        steps: tuple[Section, ...],
        result: tuple[Block, ...],
        notes: tuple[Sentence, ...],
        extras: Mapping[str, Any],
    ) -> "Limit":
        findings = replace(self.findings, notes=(*self.findings.notes, *notes))
        return Limit(
            self.construction,
            findings,
            self.setting,
            (*self.steps, *steps),
            (*self.addenda, *result),
            {**self.extras, **extras},
        )

    @property
    def correction(self) -> sp.Expr | None:
        """With ``order=2``, the B of the next term: a polynomial in ``Delta``, or applied to ``f``."""
        return self.extras.get("correction")

    @property
    def q(self) -> sp.Expr | None:
        """The density in Δ_q f = Δf + ∇log q·∇f, up to a constant. None if the drift is no gradient."""
        q = self.findings.operator.q
        return None if q is None else without_assumptions(q)

    @property
    def speed(self) -> sp.Expr | None:
        return without_assumptions(self.findings.operator.speed)

    @property
    def degree(self) -> sp.Expr:
        """The limit of a row sum over n h^m."""
        return without_assumptions(self.findings.degree)

    @property
    def constant(self) -> sp.Expr:
        return without_assumptions(self.findings.operator.constant)

    @property
    def drift(self) -> sp.Expr:
        """μ, written with ``grad``."""
        return without_assumptions(self.findings.operator.drift)

    @property
    def diffusion(self) -> sp.Expr:
        """σσᵀ, as its multiple of the identity."""
        return without_assumptions(self.findings.operator.diffusion)

    @property
    def bias_order(self) -> sp.Expr:
        """The a for which the bias is O(h^a)."""
        return without_assumptions(self.findings.bias_order)

    @property
    def conditions(self) -> list[str]:
        return [
            sentence_text(part) for part in (*self.findings.rates, *((item,) for item in self.findings.requirements))
        ]

    @property
    def density_effect(self) -> str:
        return sentence_text(self.findings.density_effect)

    @property
    def status(self) -> str:
        """``theorem`` or ``formal``."""
        return "formal" if self.findings.formal else "theorem"

    @property
    def constant_depends_on_k(self) -> bool:
        return bool(self.findings.operator.speed.has(k, *dict(self.findings.constants)))

    def document(self, brief: bool = False) -> Document:
        if brief:
            return Document((), (Section("", self._result()),))
        name = self.construction.name
        title = ("The limit of the graph Laplacian", *((": ", Plain(name)) if name else ()))
        steps = [replace(step, step=number) for number, step in enumerate(self.steps, 1)]
        return Document(title, (*self.setting, *steps, Section("Result", self._result())))

    def to_json(self) -> dict[str, Any]:
        formulas = ("q", "speed", "degree", "constant", "drift", "diffusion", "bias_order")
        return {
            "format": 1,
            "construction": self.construction.to_dict(),
            **{key: sympifiable(getattr(self, key)) for key in formulas},
            **{key: sympifiable(value) if isinstance(value, sp.Basic) else value for key, value in self.extras.items()},
            "conditions": self.conditions,
            "density_effect": self.density_effect,
            "status": self.status,
            "constant_depends_on_k": self.constant_depends_on_k,
            "constants": {name.name: sympifiable(without_assumptions(rule)) for name, rule in self.findings.constants},
            "notes": [sentence_text(note) for note in (*self.findings.formal, *self.findings.notes)],
            "laplacians": dict(
                zip(("random_walk", "unnormalized", "normalized"), map(equation_text, self._laplacians()), strict=True)
            ),
            "steps": [
                {
                    "title": step.title,
                    "equations": [equation_text(line) for line in step.blocks if isinstance(line, Equation)],
                }
                for step in self.steps
            ],
        }

    def short(self, formula: sp.Expr) -> sp.Expr:
        """The formula with long constants under their names."""
        return formula.xreplace(dict(self.findings.names))

    def _laplacians(self) -> list[Equation]:
        operator, degree = self.findings.operator, self.findings.degree
        symbol = "Δ_v" if operator.q is None else "Δ_q"
        conjugated = f"{symbol} f" if not degree.has(x) else f"degree^{{1/2}} {symbol}(f/degree^{{1/2}})"
        return [
            Equation("−L_{rw} f/h^2 →", self.short(operator.speed), f"{symbol} f"),
            Equation("−L_u f/(n h^{m+2}) →", self.short(tidy(degree * operator.speed)), f"{symbol} f"),
            Equation("−L_n f/h^2 →", self.short(operator.speed), conjugated),
        ]

    def _definitions(self) -> list[Block]:
        lines = [Equation("=", value, _decimal(value), subject=name) for value, name in self.findings.names]
        lines += [Equation("", rule) for _, rule in self.findings.constants]
        return [say("The constants are given by"), *lines] if lines else []

    def _result(self) -> tuple[Block, ...]:
        findings, operator = self.findings, self.findings.operator
        if operator.q is None:
            opening = say("The drift is not a gradient, so there is no $q$. With $Δ_v f = Δf + v·∇f$,")
            shape = Equation("v =", self.short(operator.log_q_slope))
        else:
            opening, shape = say("With $Δ_q f = Δf + ∇log q·∇f$,"), Equation("q =", self.short(operator.q))
        values = [Equation("speed =", self.short(operator.speed)), Equation("degree =", self.short(findings.degree))]
        conditions = joined([*(part for rate in findings.rates for part in rate), *findings.requirements])
        status = findings.formal or (("The convergence theorem covers this construction.",),)
        remarks = [
            findings.density_effect,
            ("Pointwise convergence needs ", *conditions, "."),
            ("The bias is of order ", sp.Symbol("h") ** findings.bias_order, "."),
            *status,
            *findings.notes,
        ]
        return (
            opening,
            shape,
            *values,
            *self._definitions(),
            say("The three Laplacians converge as"),
            *self._laplacians(),
            *self.addenda,
            Bullets(tuple(remarks)),
        )


def _decimal(constant: sp.Expr) -> str:
    return "" if constant.free_symbols or math.isnan(value_of(constant)) else f"≈ {value_of(constant):.9g}"
