"""A manifold with a density and other fields on it, as functions of arrays of chart coordinates."""

from collections.abc import Callable, Mapping
from functools import cached_property

import numpy as np
import sympy as sp
from scipy.special import roots_legendre

from lapsym.numeric.compile import Array, compile_expression
from lapsym.spec.errors import InputError
from lapsym.spec.manifolds import Manifold

# Chart coordinates lie along the last axis.
ChartFunction = Callable[[Array], Array]

_GRID_NODES = {1: 400, 2: 160, 3: 40, 4: 18, 5: 11}
_MAX_PROPOSALS_PER_POINT = 2000


def gauss_rule(count: int, low: float, high: float) -> tuple[Array, Array]:
    nodes, weights = roots_legendre(count)
    return low + (high - low) * (nodes + 1) / 2, weights * (high - low) / 2


class Space:
    """`fields` are expressions in the chart's coordinates. The one named "p" is normalised to a density."""

    def __init__(self, manifold: Manifold, fields: Mapping[str, sp.Expr]) -> None:
        self.manifold, self.dimension = manifold, manifold.dimension
        self.box = np.array(manifold.ranges, dtype=float)
        self._embedding = [self.function(value) for value in manifold.embedding]
        jacobian = sp.Matrix(manifold.embedding).jacobian(manifold.coordinates)
        self._jacobian = [self.function(entry) for entry in jacobian]
        self.volume_element = self.function(manifold.volume_element)
        self._fields = {name: self.function(value) for name, value in fields.items()}
        rules = [gauss_rule(_GRID_NODES[self.dimension], *ends) for ends in self.box]
        self.grid = np.stack(np.meshgrid(*(nodes for nodes, _ in rules), indexing="ij"), -1).reshape(-1, self.dimension)
        cells = np.prod(np.meshgrid(*(weights for _, weights in rules), indexing="ij"), axis=0).ravel()
        density, volume = self._fields["p"](self.grid), self.volume_element(self.grid)
        if not (np.isfinite(self.embed(self.grid)).all() and np.isfinite(volume).all() and volume.max() > 1e-12):
            raise InputError("manifold: the parametrisation must be finite, and its derivatives independent.")
        if not (np.isfinite(density).all() and density.min() > 0):
            raise InputError("the density must be positive and finite all over the manifold.")
        self._total = float((density * volume) @ cells)
        # The probability that each node of the grid stands for.
        self.grid_weights = density * volume * cells / self._total
        self._ceiling = 1.05 * float((density * volume).max()) / self._total

    def function(self, expression: sp.Expr) -> ChartFunction:
        compiled, names = compile_expression(expression), [symbol.name for symbol in self.manifold.coordinates]
        return lambda chart: np.broadcast_to(
            compiled(dict(zip(names, np.moveaxis(chart, -1, 0), strict=True))), chart.shape[:-1]
        )

    def embed(self, chart: Array) -> Array:
        return np.stack([coordinate(chart) for coordinate in self._embedding], -1)

    def jacobian(self, chart: Array) -> Array:
        return np.stack([entry(chart) for entry in self._jacobian], -1).reshape(*chart.shape[:-1], -1, self.dimension)

    def density(self, chart: Array) -> Array:
        return self._fields["p"](chart) / self._total

    def fields(self, chart: Array) -> dict[str, Array]:
        return {name: self.density(chart) if name == "p" else field(chart) for name, field in self._fields.items()}

    def axes(self, chart: Array) -> Array:
        """Matrices whose columns are chart displacements of unit length at right angles, by Gram–Schmidt."""
        tangents = np.moveaxis(self.jacobian(chart), -1, 0)
        frame: list[tuple[Array, Array]] = []
        for tangent, unit in zip(tangents, np.eye(self.dimension), strict=True):
            step = np.broadcast_to(unit, chart.shape)
            for earlier, earlier_step in frame:
                overlap = np.einsum("...d,...d->...", tangent, earlier)[..., None]
                tangent, step = tangent - overlap * earlier, step - overlap * earlier_step
            length = np.sqrt(np.einsum("...d,...d->...", tangent, tangent))[..., None]
            frame.append((tangent / length, step / length))
        return np.stack([step for _, step in frame], -1)

    @cached_property
    def _shape_operator(self) -> list[ChartFunction]:
        return [self.function(entry) for entry in self.manifold.shape_operator]

    def curvatures(self, chart: Array) -> dict[str, Array]:
        """The sum H of the principal curvatures along the mean curvature vector, and the sum S of their squares."""
        operator = np.stack([entry(chart) for entry in self._shape_operator], -1).reshape(
            -1, self.dimension, self.dimension
        )
        square = np.maximum(np.einsum("nii->n", operator), 1e-20)
        return {"H": np.sqrt(square), "S": np.einsum("nij,nji->n", operator, operator) / square}

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Chart coordinates of independent points with density p, by rejection."""
        proposals_per_point = self._ceiling * np.prod(np.diff(self.box))
        if proposals_per_point > _MAX_PROPOSALS_PER_POINT:
            raise InputError("the density is too concentrated to sample. Use one that varies less.")
        kept, missing = [], count
        while missing > 0:
            size = min(int(1.05 * missing * proposals_per_point) + 50, 1_000_000)
            chart = rng.uniform(self.box[:, 0], self.box[:, 1], size=(size, self.dimension))
            kept.append(chart[rng.uniform(0, self._ceiling, size) < self.density(chart) * self.volume_element(chart)])
            missing -= len(kept[-1])
        return np.concatenate(kept)[:count]

    @cached_property
    def typical_points(self) -> Array:
        return self.sample(400, np.random.default_rng(0))

    @cached_property
    def contrast(self) -> float:
        """The range of log p."""
        return float(np.ptp(np.log(self.density(self.typical_points))))

    @cached_property
    def length(self) -> float:
        """The distance over which the manifold bends or a field changes appreciably."""
        chart = self.typical_points
        axes, centre, step = self.axes(chart), self.embed(chart), 1e-4 * np.ptp(self.embed(chart), axis=0).max()
        frame, logs = self.jacobian(chart) @ axes, np.log(list(self.fields(chart).values()))
        bending, change = [], []
        for axis in np.moveaxis(axes, -1, 0):
            second = (self.embed(chart + step * axis) - 2 * centre + self.embed(chart - step * axis)) / step**2
            bending.append(np.sum(second**2, -1) - np.sum(np.einsum("nd,ndm->nm", second, frame) ** 2, -1))
            change.append((np.log(list(self.fields(chart + step * axis).values())) - logs) / step)
        slopes = np.square(change).sum(0).mean(-1).max()
        return float(max(np.mean(np.max(bending, 0)), slopes, (2e-4 / step) ** 2) ** -0.5)

    @cached_property
    def periodic(self) -> Array:
        """For each coordinate, whether the two ends of its range are the same place."""
        shifted = self.typical_points + np.diag(np.diff(self.box)[:, 0])[:, None]
        return np.abs(self.embed(shifted) - self.embed(self.typical_points)).max((1, 2)) < 1e-8 * self.length

    @cached_property
    def boundaries(self) -> list[tuple[int, int]]:
        """The faces of the box, by axis and side, that neither meet the opposite face nor shrink away."""
        found, largest = [], self.volume_element(self.grid).max()
        for axis, ends in enumerate(self.box):
            faces = np.stack([self.typical_points] * 2)
            faces[..., axis] = ends[:, None]
            if np.abs(np.diff(self.embed(faces), axis=0)).max() > 1e-8 * self.length:
                is_whole = (self.volume_element(faces) > 1e-6 * largest).any(1) | (self.dimension == 1)
                found += [(axis, side) for side in (0, 1) if is_whole[side]]
        return found

    def interior_window(self, chart: Array) -> Array:
        """A smooth weight that keeps a sum away from the boundary layer. It is 1 where there is no boundary."""
        window = np.ones(chart.shape[:-1])
        for axis, side in self.boundaries:
            depth = np.abs(chart[..., axis] - self.box[axis, side]) / np.ptp(self.box[axis])
            window *= np.sin(np.pi / 2 * np.clip((depth - 0.08) / 0.42, 0, 1)) ** 2
        return window
