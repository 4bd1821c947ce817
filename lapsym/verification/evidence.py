"""Put the measurements of one trial into tables and sentences."""

import math
import re
from dataclasses import asdict, dataclass
from typing import Any

from lapsym.typeset.document import Block, Inline, Plain, Sentence, Table, say
from lapsym.verification.by_sampling import MAX_BUDGET, MAX_SIZE, REPLICATES, Sampled
from lapsym.verification.check import CONFIRMED, DECOY_DISTANCE, INCONCLUSIVE, REFUTED, Check
from lapsym.verification.trial import Trial

METHOD = (
    say(
        "Two computations that see only the construction test the result. The first applies the $n = ∞$ operator by "
        "quadrature at two or three points, and extrapolates six values of $h$ to zero. Its errors are relative."
    ),
    say(
        "The second builds sparse graphs on independent random points, with "
        "every statistic computed from those points, "
        "and sums each Laplacian against smooth test functions. It extrapolates from four graph sizes. Its intervals "
        "add a bound on the remaining bias to a 95% interval for the noise. Constants are measured over predicted."
    ),
)
CHECK_HEADER = ("back end", "quantity", "predicted", "measured", "interval", "tolerance", "verdict")
# An interval narrows roughly as this power of the work.
_GAIN_FROM_WORK = 0.35


@dataclass(frozen=True)
class Outcome:
    trial: Trial
    exact: tuple[Check, ...]
    # What quadrature supports where it disagrees.
    supported: str
    sampled: tuple[Sampled, ...]
    # Why a back end could not run.
    obstacle: str

    @property
    def checks(self) -> list[Check]:
        return [*self.exact, *(check for run in self.sampled for check in run.checks)]

    def setting(self) -> dict[str, Any]:
        trial = self.trial
        return {
            "m": trial.dimension,
            "manifold": trial.manifold,
            "functions": dict(trial.functions),
            "parameters": dict(trial.parameters),
            "graphs": [asdict(level) for run in self.sampled for level in run.ladder.levels],
        }


def evidence(outcome: Outcome, brief: bool) -> list[Block]:
    blocks: list[Block] = [say(*describe_trial(outcome.trial))]
    exact = [check for check in outcome.exact if not brief or check.verdict != CONFIRMED]
    if outcome.exact and not exact:
        layer = [check.estimate for check in outcome.exact if check.quantity.startswith("boundary")]
        worst = max(check.estimate for check in outcome.exact[: len(outcome.exact) - len(layer)])
        rest = " and degree" if outcome.trial.construction.metric else ", degree and all three Laplacians"
        blocks.append(say(f"Quadrature: drift, diffusion{rest} agree to {worst:.0e}."))
        blocks += [say(f"Apart from the interior, the boundary layer agrees to {max(layer):.0e}.")] if layer else []
    for run in outcome.sampled:
        finest, what = (
            run.ladder.levels[0],
            "Eigenvalues" if run.checks[0].quantity.startswith("eigen") else "Weak forms",
        )
        blocks.append(say(f"{what}: {REPLICATES} samples, up to $n$ = {finest.size:,} and $k$ = {finest.k:,}."))
    sampled = [
        c for c in outcome.checks if c.backend == "sampled" and (not brief or c.verdict != CONFIRMED or is_headline(c))
    ]
    if exact or sampled:
        blocks.append(Table(CHECK_HEADER, tuple(map(check_row, [*exact, *sampled]))))
    return blocks


def is_headline(check: Check) -> bool:
    return check.quantity.startswith(("eigenvalue", "drift", "diffusion")) or check.quantity in (
        "q: exponent of p",
        "speed: exponent of p",
        "speed: constant",
        "degree: constant",
    )


def describe_trial(trial: Trial) -> Sentence:
    values = [f"{name} {'∝' if name == 'p' else '='} {text}" for name, text in (*trial.functions, *trial.parameters)]
    return f"For $m = {trial.dimension}$, on ", Plain(trial.manifold), " with ", Plain(", ".join(values)), ":"


def number(value: float, form: str = ".3f") -> str:
    if not math.isfinite(value):
        return "unknown"
    return (f"${value:z{form}}$" if abs(value) < 1e6 else f"{value:.3e}").replace("-", "−")


def typeset_quantity(quantity: str) -> str:
    """The only text from a user here is a field's name, which holds letters, digits and underscores."""
    notation = {
        "L_rw f": "L_{rw} f",
        "L_u f": "L_u f",
        "L_n f": "L_n f",
        "L_u": "L_u",
        "L_n": "L_n",
        "(log p)^2": "(log p)^2",
    }
    pattern = "|".join(map(re.escape, notation)) + r"|\b[pq]\b"
    head, along, name = quantity.partition("along ")
    if name not in notation:
        along, name = along + name.replace("_", " "), ""
    return re.sub(pattern, lambda found: f"${notation.get(found[0], found[0])}$", head + along + name)


def check_row(check: Check) -> tuple[Inline, ...]:
    if check.backend == "quadrature":
        values = ["0", f"{check.estimate:.1e}", f"up to {check.high:.1e}", f"{check.tolerance:.0e}"]
        return check.backend, f"error in {typeset_quantity(check.quantity)}", *values, check.verdict
    interval = f"{number(check.low)} to {number(check.high)}"
    values = [number(check.predicted), number(check.estimate), interval, f"{check.tolerance:.3g}"]
    return check.backend, typeset_quantity(check.quantity), *values, check.verdict


def reasons(outcomes: tuple[Outcome, ...], verdict: str) -> tuple[Sentence, ...]:
    explain = {REFUTED: _refutations, INCONCLUSIVE: _open_questions}.get(verdict)
    found = [sentence for outcome in outcomes for sentence in explain(outcome)] if explain else _confirmation(outcomes)
    if any(outcome.trial.k_is_fixed and outcome.sampled for outcome in outcomes):
        found.append(
            (
                "On sampled graphs the verdict covers the shapes of $q$, the speed and the degree alone. This graph's "
                f"constants are not determined at finite $k$; the graphs had $k = {outcomes[0].trial.k}$.",
            )
        )
    if any(outcome.trial.weight.regularizer is not None and outcome.sampled for outcome in outcomes):
        found.append(("On each sampled graph the prediction includes the derived $F$ and $γ$ at that graph's $h$.",))
    return tuple(found)


def _confirmation(outcomes: tuple[Outcome, ...]) -> list[Sentence]:
    dimensions = ", ".join(str(outcome.trial.dimension) for outcome in outcomes)
    count = sum(len(outcome.checks) for outcome in outcomes)
    found: list[Sentence] = [
        (f"All {count} intervals lie within their tolerance of the prediction, for $m = {dimensions}$.",)
    ]
    if shapes := [check for check in outcomes[0].checks if check.quantity == "q: exponent of p"]:
        gap = DECOY_DISTANCE * shapes[0].tolerance
        constant = "" if outcomes[0].trial.k_is_fixed else f", and constants off by {2 * gap:.0%}"
        found.append((f"The same samples reject the decoys: $q$, speed or degree times $p^{{±{gap:g}}}${constant}.",))
    return found


def _refutations(outcome: Outcome) -> list[Sentence]:
    opening, found = f"For $m = {outcome.trial.dimension}$, ", []
    if wrong := [check.quantity for check in outcome.exact if check.verdict == REFUTED]:
        finding = f": where it measured, {outcome.supported}." if outcome.supported else "."
        found.append((opening + "quadrature excludes the predicted ", ", ".join(map(typeset_quantity, wrong)), finding))
    wrong_samples = [check for check in outcome.checks if check.verdict == REFUTED and check.backend == "sampled"]
    for check in [check for check in wrong_samples if is_headline(check)] or wrong_samples:
        finding = (
            f" = {number(check.estimate)} ({number(check.low)} to {number(check.high)}), not {number(check.predicted)}."
        )
        found.append((opening + "the samples support ", typeset_quantity(check.quantity), finding))
    return list(found)


def _open_questions(outcome: Outcome) -> list[Sentence]:
    opening = f"For $m = {outcome.trial.dimension}$, "
    if outcome.obstacle:
        return [(opening, Plain(outcome.obstacle))]
    undecided = [check for check in outcome.checks if check.verdict == INCONCLUSIVE]
    if blind := [check.blind for check in undecided if check.blind]:
        return [(opening, Plain(blind[0]), ".")]
    found: list[Sentence] = []
    if unsettled := [check.quantity for check in undecided if check.backend == "quadrature"]:
        mend = " did not settle as $h$ fell. A heavy tail or a singular kernel does this; a cut-off would decide it."
        found.append((opening + "the quadrature of ", ", ".join(map(typeset_quantity, unsettled)), mend))
    for run in outcome.sampled:
        if wide := [check for check in run.checks if check.verdict == INCONCLUSIVE]:
            found.append((opening, *what_would_decide(wide, run, bool(outcome.trial.size))))
    return found


def what_would_decide(undecided: list[Check], sampled: Sampled, sized: bool) -> Sentence:
    worst = max(undecided, key=lambda check: (check.high - check.low) / check.tolerance)
    if all(check.excludes_prediction for check in undecided):
        return (
            Plain(worst.quantity),
            " differs from the prediction, but by less than the tolerance. Use a smaller ",
            Plain("--tolerance."),
        )
    more = max((worst.high - worst.low) / worst.tolerance, 1.5) ** (1 / _GAIN_FROM_WORK)
    finest, dimension = sampled.ladder.levels[0], worst.m
    size, k = finest.size * more ** ((dimension + 2) / (dimension + 4)), finest.k * more ** (2 / (dimension + 4))
    if size > MAX_SIZE or (not sized and more * sampled.budget > MAX_BUDGET):
        mend = "No graph within the limits is likely to decide it. Try --backend quadrature, or a larger --tolerance."
        return "the interval for ", Plain(worst.quantity), " is too wide. ", Plain(mend)
    mend = "raise --n" if sized else f"--budget {float(f'{more * sampled.budget:.1g}'):g}"
    return (
        "the interval for ",
        Plain(worst.quantity),
        f" is too wide. About $n$ = {float(f'{size:.2g}'):,.0f} and $k$ = {float(f'{k:.2g}'):,.0f} should decide it: ",
        Plain(f"{mend}. A steeper --density also sharpens exponents."),
    )
