"""Integrate numerically, without SciPy, a function that may have narrow peaks and jumps anywhere."""

import math
from collections.abc import Callable
from itertools import pairwise

# Lobatto's rule has nodes at both ends, so no jump can hide between a panel's last node and the next panel's first.
_INNER, _OUTER = (math.sqrt(5 / 11 + sign * 2 / 11 * math.sqrt(5 / 3)) for sign in (-1, 1))
_RULE = [(0.0, 256 / 525)] + [
    (side * node, weight)
    for node, weight in [(_INNER, (124 + 7 * 15**0.5) / 350), (_OUTER, (124 - 7 * 15**0.5) / 350), (1.0, 1 / 21)]
    for side in (-1, 1)
]
_MAX_PANELS = 20_000


def integrate_adaptively(function: Callable[[float], float], low: float, high: float) -> float:
    """To about eleven digits, or NaN. An infinite range is first scanned in steps of 7%, out to 1e5."""
    if math.isinf(high):
        tail = integrate_adaptively(
            lambda inverse: function(low + 1e5 / inverse) * 1e5 / inverse**2 if inverse else 0, 0, 1
        )
        edges = [low, *(low + 10 ** (index / 34) for index in range(-102, 171))]
    else:
        tail, edges = 0.0, [low + (high - low) * index / 32 for index in range(33)]

    def panel(start: float, end: float) -> tuple[float, float, float]:
        middle, half = (start + end) / 2, (end - start) / 2
        values = [weight * function(middle + half * node) for node, weight in _RULE]
        return start, end, half * math.fsum(filter(math.isfinite, values))

    pending, done = [panel(*ends) for ends in pairwise(edges)], [tail]
    size = math.fsum(abs(value) for _, _, value in pending)
    while pending:
        start, end, value = pending.pop()
        halves = [panel(start, (start + end) / 2), panel((start + end) / 2, end)]
        refined = halves[0][2] + halves[1][2]
        size = max(size, abs(refined))
        if abs(refined - value) <= 1e-13 * size or end - start < 1e-14 * abs(end):
            done.append(refined)
        elif len(done) + len(pending) > _MAX_PANELS:
            return math.nan
        else:
            pending += halves
    return math.fsum(done)
