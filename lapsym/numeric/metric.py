"""A distance that depends on direction: t = √Q(z, x, y), for a displacement z in units of h."""

from dataclasses import dataclass

import numpy as np
import sympy as sp

from lapsym.numeric.compile import Array, Values, compile_expression
from lapsym.spec.errors import InputError


@dataclass(frozen=True)
class Metric:
    form: sp.Expr
    h: float

    def squares(self, steps: Array, values: Values) -> Array:
        components = {f"z{axis + 1}": steps[..., axis] for axis in range(steps.shape[-1])}
        return compile_expression(self.form)({**values, **components, "h": self.h})

    def distances(self, steps: Array, values: Values) -> Array:
        # A term that is linear in z takes Q just below zero, next to the centre.
        return np.sqrt(np.maximum(self.squares(steps, values), 0))

    def axes(self, fields: dict[str, Array], dimension: int) -> Array:
        """At each point, a matrix that takes the unit sphere to the ellipsoid Q = 1."""
        values, units = (
            {f"{name}({point})": value for name, value in fields.items() for point in "xy"},
            np.eye(dimension),
        )
        count, leading = max((len(value) for value in fields.values()), default=1), Metric(self.form, 0.0)
        entries = [
            leading.squares(a + b, values) - leading.squares(a - b, values) + np.zeros(count)
            for a in units
            for b in units
        ]
        sizes, vectors = np.linalg.eigh(np.stack(entries, -1).reshape(-1, dimension, dimension) / 4)
        if not sizes.min() > 0:
            raise InputError("the metric is not positive definite at every point.")
        return vectors / np.sqrt(sizes)[:, None, :]
