"""Code may depend on more than the density, so an audit also looks across it."""

from itertools import combinations

import numpy as np

from lapsym.numeric.compile import Array
from lapsym.numeric.space import Space
from lapsym.verification.calculus import Slopes
from lapsym.verification.weak_forms import Directions, steepness_of


class EveryDirection(Directions):
    """Adds each ambient coordinate, and for the drift a turn in the plane of each two, which no q can explain."""

    def __init__(self, space: Space) -> None:
        super().__init__(space)
        self._count = len(self.names)
        slopes, axes = Slopes(space, space.typical_points), range(len(space.manifold.embedding))
        self._middle = space.grid_weights @ space.embed(space.grid)
        along, across = super().at(slopes)[1][:1], self._across(slopes)[1]
        sizes, overlaps = steepness_of(across), np.mean(across * along, axis=(1, 2))
        varies = sizes > 1e-3 * np.where(np.arange(len(sizes)) < len(axes), 1, space.length)
        self._kept = np.flatnonzero(varies & (np.abs(overlaps) < 0.99 * sizes * steepness_of(along)))
        self._scales = steepness_of(along) / sizes[self._kept]
        turns = [f"a turn from x{a + 1} to x{b + 1}" for a, b in combinations(axes, 2)]
        self.names = self.names + np.array([f"x{axis + 1}" for axis in axes] + turns)[self._kept].tolist()

    def _across(self, slopes: Slopes) -> tuple[Array, Array]:
        values, gradients = (self.space.embed(slopes.chart[0]) - self._middle).T, slopes.frame.transpose(1, 0, 2)
        pairs = combinations(range(len(values)), 2)
        turns = [values[a, :, None] * gradients[b] - values[b, :, None] * gradients[a] for a, b in pairs]
        return values, np.stack([*gradients, *turns])

    def at(self, slopes: Slopes) -> tuple[Array, Array]:
        """A turn has a gradient's place, and no values."""
        (values, gradients), (coordinates, fields) = super().at(slopes), self._across(slopes)
        plain = self._kept[self._kept < len(coordinates)]
        return (
            np.vstack([values, coordinates[plain] * self._scales[: len(plain), None]]),
            np.vstack([gradients, fields[self._kept] * self._scales[:, None, None]]),
        )

    def controls(self, values: Array) -> Array:
        return super().controls(values[: self._count])
