"""A construction's graph on given points."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from lapsym.data.diagnose import diagnose
from lapsym.data.points import Points
from lapsym.data.scale import Scale, choose_scale
from lapsym.numeric.assemble import assemble, refuse_if_too_large
from lapsym.numeric.cloud import Cloud
from lapsym.numeric.compile import Array
from lapsym.numeric.cores import available_cores
from lapsym.numeric.sample import Sample
from lapsym.spec.construction import Construction
from lapsym.spec.errors import InputError, UnsupportedError
from lapsym.spec.lower import Weight
from lapsym.typeset.document import Bullets, Document, Plain, Section, say
from lapsym.typeset.printable import Printable

MATRICES = ("W", "L_rw", "L_u", "L_n")


@dataclass(frozen=True, repr=False, eq=False)
class Graph(Printable):
    """A weight matrix and its Laplacians, as SciPy sparse arrays in the order of the caller's rows.

    A point with no edges has a row of zeros in each Laplacian. `rate` multiplies the rows of all three.
    """

    weights: sparse.csr_array
    rate: Array
    points: Array
    # The rows in an order that keeps neighbours together.
    spatial_order: Array
    scale: Scale
    remarks: tuple[str, ...] = ()

    @property
    def m(self) -> int | None:
        return self.scale.dimension

    @property
    def k(self) -> int | None:
        return self.scale.k

    @property
    def h(self) -> float | None:
        return self.scale.h

    @cached_property
    def degrees(self) -> Array:
        """The row sums."""
        return self.weights @ np.ones(len(self.points))

    @cached_property
    def L_u(self) -> sparse.csr_array:
        """D − W."""
        return self._laplacian(0, 0)

    @cached_property
    def L_rw(self) -> sparse.csr_array:
        """I − D⁻¹W."""
        return self._laplacian(1, 0)

    @cached_property
    def L_n(self) -> sparse.csr_array:
        """I − D^(−1/2) W D^(−1/2)."""
        return self._laplacian(0.5, 0.5)

    def _laplacian(self, left: float, right: float) -> sparse.csr_array:
        laplacian = sparse.csr_array(sparse.diags_array(self.degrees) - self.weights)
        if right and self.degrees.min() < 0:
            raise InputError("some rows have a negative sum, so L_n does not exist.")
        degrees = np.where(self.degrees == 0, 1, self.degrees)
        laplacian.data *= (
            np.repeat(self.rate / degrees**left, np.diff(laplacian.indptr)) / (degrees**right)[laplacian.indices]
        )
        return laplacian

    @cached_property
    def components(self) -> int:
        """The number of connected pieces, ignoring the edges' directions."""
        from scipy.sparse.csgraph import connected_components

        return int(connected_components(self.weights, connection="weak", return_labels=False))

    @cached_property
    def notes(self) -> list[str]:
        """What was assumed, and what stands between this graph and its limit."""
        return [*self.remarks, *self.scale.notes, *diagnose(self.weights, self.points, self.components, self.k)]

    def summary(self) -> str:
        values = [f"{name} = {value:.4g}" for name, value in (("m", self.m), ("k", self.k), ("h", self.h)) if value]
        return f"{len(self.points):,} points, {self.weights.nnz:,} non-zero weights; {', '.join(values)}."

    def document(self, brief: bool = False) -> Document:
        return Document(
            (), (Section("", (say(Plain(self.summary())), Bullets(tuple((Plain(note),) for note in self.notes)))),)
        )

    def to_json(self) -> dict[str, Any]:
        sizes = {"n": len(self.points), "edges": int(self.weights.nnz), "components": self.components}
        return {"format": 1, **sizes, "m": self.m, "k": self.k, "h": self.h, "notes": self.notes}


def build_graph(
    construction: Construction,
    points: Points,
    k: int | None,
    h: float | None,
    needs_h: bool = False,
    needs_m: bool = False,
) -> Graph:
    weight = construction.lowered
    if construction.metric is not None:
        raise UnsupportedError(
            "a graph with a metric can be derived and verified, but not yet built on your own points."
        )
    _require_known(weight, points)
    cloud = Cloud(points.coordinates, threads=available_cores())
    scale = choose_scale(weight, cloud, construction.replace(k=k).k, h, needs_h, needs_m)
    if scale.dimension is not None:
        weight = construction.replace(set={"m": scale.dimension}).lowered
    if scale.k and "knn" in weight.kinds:
        refuse_if_too_large(scale.k * cloud.size)
    fields = {name: values[cloud.order] for name, values in points.fields.items()}
    # Weights that do not depend on h are computed in a unit that keeps their parts near 1.
    sample = Sample(cloud, scale.h or cloud.diameter or 1.0, scale.k or 1, scale.dimension or 1, fields)
    weights = assemble(sample.graph(weight))
    rate = np.empty(cloud.size)
    rate[cloud.order] = sample.at_points(weight.rate)
    if not (np.isfinite(weights.data.sum()) and np.isfinite(rate.sum()) and rate.min() > 0):
        raise InputError("some weights or rates are not finite. Check that each formula has a value on these points.")
    return Graph(weights, rate, points.coordinates, cloud.order, scale, points.notes)


def _require_known(weight: Weight, points: Points) -> None:
    for name in weight.fields:
        if name == "p" and name not in points.fields:
            raise InputError("the true density p is unknown on your points. Use its estimate kde(x) in its place.")
        if name not in points.fields:
            raise InputError(f"the field {name}(x) needs a value at each point. Give --field {name}=COLUMN.")
    if unused := points.fields.keys() - weight.fields:
        raise InputError(f"the construction has no field '{min(unused)}'.")
    if weight.parameters:
        raise InputError(
            f"the parameter {weight.parameters[0]} needs a value. Give --set {weight.parameters[0]}=VALUE."
        )
