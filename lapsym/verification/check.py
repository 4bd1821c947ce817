"""One quantity, measured and held against its prediction."""

from collections.abc import Iterable
from dataclasses import dataclass

CONFIRMED, REFUTED, INCONCLUSIVE = "confirmed", "refuted", "inconclusive"
# A decoy lies this many tolerances from the prediction, on either side.
DECOY_DISTANCE = 2
# A run makes dozens of checks. So that none fails by chance, refuting takes an interval this much wider.
_REFUTING_MARGIN = 2


@dataclass(frozen=True)
class Rung:
    """The estimate at one scale, before extrapolation. For quadrature it is an error, with no interval."""

    scale: float
    estimate: float
    half_width: float = 0.0


@dataclass(frozen=True)
class Check:
    """`low` and `high` cover the sampling noise and the bias that extrapolation leaves."""

    backend: str
    m: int
    quantity: str
    predicted: float
    estimate: float
    low: float
    high: float
    tolerance: float
    ladder: tuple[Rung, ...] = ()
    # Why this setting cannot confirm the prediction, whatever the data say.
    blind: str = ""

    @property
    def decoys(self) -> tuple[float, ...]:
        sides = (1,) if self.backend == "quadrature" else (-1, 1)
        return tuple(self.predicted + side * DECOY_DISTANCE * self.tolerance for side in sides)

    @property
    def decoys_rejected(self) -> bool:
        return not self.blind and all(decoy < self.low or decoy > self.high for decoy in self.decoys)

    @property
    def excludes_prediction(self) -> bool:
        low, high = (self.estimate + _REFUTING_MARGIN * (end - self.estimate) for end in (self.low, self.high))
        return low > self.predicted or high < self.predicted

    @property
    def verdict(self) -> str:
        if self.excludes_prediction:
            return REFUTED if abs(self.estimate - self.predicted) > self.tolerance else INCONCLUSIVE
        inside = self.predicted - self.tolerance <= self.low and self.high <= self.predicted + self.tolerance
        return CONFIRMED if inside and self.decoys_rejected else INCONCLUSIVE


def overall(checks: Iterable[Check]) -> str:
    verdicts = {check.verdict for check in checks}
    return REFUTED if REFUTED in verdicts else CONFIRMED if verdicts == {CONFIRMED} else INCONCLUSIVE
