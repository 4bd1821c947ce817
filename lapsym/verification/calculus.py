"""Derivatives of functions on the manifold, by differences in its chart."""

import numpy as np

from lapsym.numeric.compile import Array
from lapsym.numeric.space import ChartFunction, Space

# Central differences of sixth order.
_OFFSETS = np.arange(-3, 4)
_FIRST = np.array([-1, 9, -45, 0, 45, -9, 1]) / 60
_SECOND = np.array([2, -27, 270, -490, 270, -27, 2]) / 180


class Jet:
    """Accurate derivatives at one point, in the orthonormal frame that `Space.axes` gives."""

    def __init__(self, space: Space, centre: Array) -> None:
        self.step, axes = 4e-3 * space.length, space.axes(centre)
        self.chart = centre + self.step * _OFFSETS[:, None, None] * axes.T
        # The chart's lines are no geodesics. Their acceleration along the manifold corrects the Laplacian.
        tangent = space.embed(self.chart) @ (space.jacobian(centre) @ axes)
        self.acceleration = np.einsum("o,oai->i", _SECOND, tangent) / self.step**2

    def value(self, function: ChartFunction) -> float:
        return float(function(self.chart)[3, 0])

    def gradient(self, function: ChartFunction) -> Array:
        return _FIRST @ function(self.chart) / self.step

    def laplacian(self, function: ChartFunction) -> float:
        return float(
            (_SECOND @ function(self.chart)).sum() / self.step**2 - self.acceleration @ self.gradient(function)
        )

    def is_smooth(self, function: ChartFunction) -> bool:
        """False where the differences straddle a seam, such as the place where a max changes branch."""
        values = function(self.chart)
        sixth = np.abs(np.diff(values, 6, axis=0)).max()
        return bool(sixth <= 1e-9 * max(np.abs(values).max(), 1e-3))


class Slopes:
    """Gradients at many points, to the accuracy that a sample can use."""

    def __init__(self, space: Space, chart: Array) -> None:
        self.step, axes = 1e-6 * space.length, space.axes(chart)
        self.frame = space.jacobian(chart) @ axes
        self.chart = np.concatenate([chart[None], chart + self.step * np.moveaxis(axes, -1, 0)])

    def __call__(self, function: ChartFunction) -> tuple[Array, Array]:
        """Values, and gradients in the frame."""
        values = function(self.chart)
        return values[0], (values[1:] - values[0]).T / self.step
