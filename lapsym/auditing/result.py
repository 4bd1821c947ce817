"""The outcome of `audit`."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from lapsym.auditing.matches import matching_entries
from lapsym.auditing.run import Measured
from lapsym.typeset.document import Block, Bullets, Command, Document, Plain, Section, Sentence, Table, say
from lapsym.typeset.printable import Printable
from lapsym.verification.check import CONFIRMED, INCONCLUSIVE, Check, overall
from lapsym.verification.evidence import CHECK_HEADER, check_row, describe_trial, number
from lapsym.verification.verdict import finite_json


@dataclass(frozen=True, repr=False)
class Audit(Printable):
    """What a builder's graphs do with density. With several dimensions, the plain attributes are for m = 2."""

    builder: str
    measurements: tuple[Measured, ...]
    tolerance: float
    seed: int
    command: str

    @property
    def _main(self) -> Measured:
        return self.measurements[len(self.measurements) // 2]

    @property
    def q_exponent(self) -> dict[str, float]:
        """``estimate``, ``low`` and ``high``, as a power of p."""
        return _interval(self._main.exponents["q"])

    @property
    def speed_exponent(self) -> dict[str, float]:
        return _interval(self._main.exponents["speed"])

    @property
    def findings(self) -> list[str]:
        return list(dict.fromkeys(text for measured in self.measurements for text in measured.findings.values()))

    @property
    def checks(self) -> list[Check]:
        return [check for measured in self.measurements for check in measured.checks]

    @property
    def verdict(self) -> str | None:
        """Whether the code implements the construction or the claim. None if there was neither."""
        if not self.checks:
            return None
        broken = any("non-finite" in measured.findings for measured in self.measurements)
        return INCONCLUSIVE if broken and overall(self.checks) == CONFIRMED else overall(self.checks)

    @cached_property
    def matches(self) -> dict[int, list[str]]:
        """By dimension, the catalogue entries that have the measured exponents."""
        return {
            item.trial.dimension: matching_entries(item.exponents, item.trial.dimension, self.tolerance)
            for item in self.measurements
            if "no power law" not in item.findings
        }

    def document(self, brief: bool = False) -> Document:
        sections = [Section(f"Dimension {item.trial.dimension}", self._blocks(item)) for item in self.measurements]
        closing: list[Block] = []
        if self.verdict:
            closing.append(
                Table(("$m$", *CHECK_HEADER[1:]), tuple((str(check.m), *check_row(check)[1:]) for check in self.checks))
            )
            closing.append(say("The verdict covers shapes. Code has no $h$ in which to measure a constant."))
        if self.verdict == INCONCLUSIVE:
            closing.append(say(Plain("A larger --n or --budget would narrow the intervals. See also the findings.")))
        closing += [say("To repeat this run:"), Command(self.command)]
        return Document(
            ("Audit of ", Plain(self.builder)),
            (*sections, Section(f"Verdict: {self.verdict}" if self.verdict else "", tuple(closing))),
        )

    def _blocks(self, item: Measured) -> tuple[Block, ...]:
        rows = tuple(
            (name.replace("q", "$q$"), number(check.estimate), f"{number(check.low)} to {number(check.high)}")
            for name, check in item.exponents.items()
        )
        matches = self.matches.get(item.trial.dimension)
        listed: Sentence = (
            ("The same exponents as: ", Plain(", ".join(matches)), ".")
            if matches
            else ("No catalogue entry can be matched.",)
        )
        return (
            say(*describe_trial(item.trial), f" {item.samples} samples of {item.size:,} points."),
            Table(("", "exponent of $p$", "95% interval, with bias"), rows),
            Bullets(
                (
                    (_effect(item.exponents["q"], self.tolerance),),
                    listed,
                    *((Plain(text),) for text in item.findings.values()),
                )
            ),
        )

    def to_json(self) -> dict[str, Any]:
        dimensions = [
            {
                "m": item.trial.dimension,
                **{f"{name}_exponent": _interval(check) for name, check in item.exponents.items()},
                "density_effect": _effect(item.exponents["q"], self.tolerance),
                "matches": self.matches.get(item.trial.dimension, []),
                "findings": list(item.findings.values()),
            }
            for item in self.measurements
        ]
        checks = [asdict(check) | {"verdict": check.verdict} for check in self.checks]
        run = {
            "findings": self.findings,
            "verdict": self.verdict,
            "checks": checks,
            "seed": self.seed,
            "command": self.command,
        }
        return finite_json({"format": 1, **dimensions[len(dimensions) // 2], **run, "dimensions": dimensions})


def _interval(check: Check) -> dict[str, float]:
    return {"estimate": check.estimate, "low": check.low, "high": check.high}


def _effect(q: Check, tolerance: float) -> str:
    if q.low >= -2 * tolerance and q.high <= 2 * tolerance:
        return "The walk has no drift from the density, or very little."
    if q.low > 0 or q.high < 0:
        return f"The walk drifts {'towards' if q.low > 0 else 'away from'} dense regions."
    return "The samples do not show which way the density moves the walk."
