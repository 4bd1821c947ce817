"""Read the conclusions off a derivation: the order of the bias, the rates, and what the theorem covers."""

import sympy as sp

from lapsym.spec.construction import Construction
from lapsym.spec.errors import LapsymError, suggest
from lapsym.spec.symbols import k, parameter_names
from lapsym.spec.tokenize import tokenize
from lapsym.spec.vocabulary import FIXED_K_STATISTICS, NEIGHBOUR_STATISTICS, STATISTICS
from lapsym.symbolic.density_effect import density_effect
from lapsym.symbolic.derivation import Derivation, run_engine
from lapsym.symbolic.limit import Findings, Limit
from lapsym.symbolic.setting import describe_setting
from lapsym.symbolic.steps import describe_steps
from lapsym.symbolic.tidy import tidy_exponent
from lapsym.typeset.document import Plain, Sentence
from lapsym.typeset.formula import formula_text


def conclude(construction: Construction, derivation: Derivation) -> Limit:
    statistics = derivation.statistics
    findings = Findings(
        operator=derivation.operator,
        degree=derivation.expansion.mass,
        bias_order=_bias_order(derivation),
        density_effect=density_effect(derivation.operator.log_q_slope, statistics.signs),
        rates=rates(derivation.weight.dimension, bool(derivation.weight.kinds & set(NEIGHBOUR_STATISTICS))),
        requirements=derivation.conditions,
        formal=_reasons_to_be_formal(derivation),
        notes=_notes(construction, derivation),
        constants=tuple(statistics.constants.items()),
        names=_names_for_integrals(derivation),
        statistics=statistics.as_pairs(),
    )
    setting = describe_setting(construction, derivation.conditions)
    return Limit(construction, findings, setting, describe_steps(derivation, dict(findings.names)))


def rates(dimension: sp.Expr, in_neighbours: bool) -> tuple[Sentence, ...]:
    """The noise in a row's first moment must vanish against h². For neighbour graphs, h^m is k/n."""

    def power(base: str, exponent: sp.Expr) -> str:
        shown = formula_text(tidy_exponent(exponent)).replace(" ", "")
        return base if exponent == 1 else f"{base}^{{{shown}}}"

    if not in_neighbours:
        return ("$h → 0$",), (f"$n {power('h', dimension + 2)}/log n → ∞$",)
    of_k = (dimension + 2) / dimension
    return ("$k/n → 0$",), (f"${power('k', of_k)}/({power('n', of_k - 1)} log n) → ∞$",)


def _bias_order(derivation: Derivation) -> sp.Expr:
    expansions = derivation.statistics.expansions
    tails = [term.regularity.tail_order for term in derivation.expansion.terms]
    return sp.Min(1 if any(item.kinked for item in expansions) else 2, *(tail for tail in tails if tail is not None))


def _reasons_to_be_formal(derivation: Derivation) -> tuple[Sentence, ...]:
    terms = [term for expansion in derivation.statistics.expansions for term in expansion.terms]
    kinds = derivation.weight.kinds
    reasons = {
        "the kernel is unbounded, so it is not of bounded variation": not all(t.regularity.bounded for t in terms),
        "the kernel's tail falls only like a power, so distant points are not negligible uniformly": any(
            term.regularity.tail_order is not None for term in terms
        ),
        "some weights are negative, so $P$ is no random walk": any(term.signed for term in terms),
        "the weights may be negative for some values of the parameters, and $P$ is then no random walk": any(
            term.signed is None for term in terms
        ),
        "a row's weight rests on too few neighbours for the pointwise condition to hold at any $k$. The powers of "
        "$p$ follow from how the graph scales. The constants depend on $k$, and are those of a mean-field "
        "approximation": bool(kinds & set(FIXED_K_STATISTICS)),
        "it assumes that a statistic which solves an equation converges, with its slope, to the solution of the "
        "limiting equation": bool(kinds & {"sinkhorn", "perplexity_sigma"}),
    }
    return tuple((f"The limit is only formal: {reason}.",) for reason, holds in reasons.items() if holds)


def _with_factors_open(construction: Construction, derivation: Derivation) -> Derivation:
    """The derivation with symbols for parameters that were set in ω and its like, to see if their values matter."""
    keys = construction.to_dict()
    in_kernel = {
        token.text
        for key in ("kernel", "weight", "r", "bandwidth", "d_r")
        for token in tokenize(keys.get(key, ""), key)
    }
    kept = {name: value for name, value in construction.set if name == "m" or name in in_kernel}
    if len(kept) == len(construction.set):
        return derivation
    try:
        return run_engine(Construction.from_dict(keys | {"set": kept}).lowered)
    except LapsymError:
        return derivation


def _idle_parameters(derivation: Derivation) -> list[Sentence]:
    effective = parameter_names(derivation.operator.speed, derivation.operator.log_q_slope)
    in_degree = parameter_names(derivation.expansion.mass)
    endings = {
        True: " has no effect on $q$ or the speed; it changes only the degree.",
        False: " has no effect on $q$ or the speed.",
    }
    idle = [name for name in derivation.weight.parameters if name not in effective]
    return [("The parameter ", sp.Symbol(name), endings[name in in_degree]) for name in idle]


def _notes(construction: Construction, derivation: Derivation) -> tuple[Sentence, ...]:
    weight, operator = derivation.weight, derivation.operator
    notes = _idle_parameters(_with_factors_open(construction, derivation))
    if not derivation.statistics.constants:
        depends = "depends" if operator.speed.has(k) else "does not depend"
        if weight.kinds & set(NEIGHBOUR_STATISTICS):
            notes.append((f"The constant in the speed {depends} on $k$ in the limit.",))
    for name in weight.fields:
        if len(name) > 2 and (
            hint := suggest(name, [known for known in STATISTICS if known[0] == name[0].lower()])
        ).startswith("Did"):
            notes.append((Plain(f"'{name}' was read as an arbitrary field. {hint}"),))
    if weight.ignores_r:
        notes.append(("No formula mentions $r(x)$ or $r(y)$, so the $r$ that was given plays no part.",))
    return tuple(notes)


def _names_for_integrals(derivation: Derivation) -> tuple[tuple[sp.Expr, sp.Symbol], ...]:
    results = sp.Tuple(derivation.operator.speed, derivation.expansion.mass, derivation.operator.log_q_slope)
    first, *others = derivation.expansion.terms
    names = {} if others else {first.zeroth: sp.Symbol("M_0"), first.second: sp.Symbol("M_2")}
    integrals = dict.fromkeys(node for node in sp.preorder_traversal(results) if isinstance(node, sp.Integral))
    return tuple((node, names.get(node, sp.Symbol(f"I_{index}"))) for index, node in enumerate(integrals, 1))
