"""A graph's lowest eigenvalues, on the scale of its limit operator."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from lapsym.data.diagnose import roughness
from lapsym.data.graph import MATRICES, Graph, build_graph
from lapsym.data.points import Points
from lapsym.numeric.compile import Array
from lapsym.numeric.eigen import lowest_eigenpairs
from lapsym.spec.construction import Construction
from lapsym.spec.errors import InputError, shorten
from lapsym.typeset.document import Bullets, Document, Plain, Section, Table, say
from lapsym.typeset.printable import Printable

MAX_COUNT = 1000
# Of the degrees: what a default k aims for, and from where the report warns.
_SMOOTH, _ROUGH = 0.02, 0.08


@dataclass(frozen=True, repr=False, eq=False)
class Spectrum(Printable):
    """Eigenvalues of minus the limit operator, ascending from zero, and eigenvectors as columns of mean square 1."""

    eigenvalues: Array
    eigenvectors: Array
    # For L_u: whether each eigenvalue reaches the range of the degree, where it estimates nothing.
    unreliable: Array
    laplacian: str
    graph: Graph
    remarks: tuple[str, ...]

    @property
    def notes(self) -> list[str]:
        return [*self.graph.notes, *self.remarks]

    def document(self, brief: bool = False) -> Document:
        flags = ["in the range of the degree" if flag else "" for flag in self.unreliable]
        rows = tuple((str(index), f"{value:.5g}", flags[index]) for index, value in enumerate(self.eigenvalues))
        table = Table(("", f"eigenvalue of $L_{{{self.laplacian[2:]}}}$, scaled", ""), rows)
        notes = [Bullets(tuple((Plain(note),) for note in self.notes))] if self.notes else []
        return Document(("Spectrum",), (Section("", (say(Plain(self.graph.summary())), table, *notes)),))

    def to_json(self) -> dict[str, Any]:
        found = {
            "eigenvalues": self.eigenvalues.tolist(),
            "unreliable": self.unreliable.tolist(),
            "laplacian": self.laplacian,
        }
        return self.graph.to_json() | found | {"notes": self.notes}


def check_request(count: int, laplacian: str, size: int) -> None:
    if laplacian not in MATRICES[1:]:
        raise InputError(f"unknown Laplacian '{shorten(laplacian)}'. Choose from {', '.join(MATRICES[1:])}.")
    if not (isinstance(count, Integral) and 1 <= count <= min(size, MAX_COUNT)):
        raise InputError(f"count must be a whole number from 1 to {min(size, MAX_COUNT):,}.")


def graph_for_spectrum(
    construction: Construction, points: Points, k: int | None, h: float | None, laplacian: str
) -> Graph:
    """A high power of a statistic is noisy at the default k, which is then raised. The noise falls as 1/k."""
    graph = build_graph(construction, points, k, h, needs_h=True, needs_m=laplacian == "L_u")
    if graph.k and not (k or h or construction.k):
        wanted = graph.k * min(roughness(graph.weights, graph.degrees) / _SMOOTH, 8)
        # The radius must stay small, and the graph affordable.
        size = len(graph.points)
        if (raised := round(min(wanted, size * 0.15 ** (graph.m or 2) / 2, 5e7 / size))) > 1.5 * graph.k:
            graph = build_graph(construction, points, raised, h, needs_h=True, needs_m=laplacian == "L_u")
            note = f"Neither k nor h was given, so k = {raised}: with fewer, noisy degrees lower the eigenvalues."
            return replace(graph, remarks=(*graph.remarks, note))
    return graph


def compute_spectrum(graph: Graph, count: int, laplacian: str) -> Spectrum:
    assert graph.h is not None
    order, size = graph.spatial_order, len(graph.points)
    degrees = np.where(graph.degrees > 0, graph.degrees, graph.degrees.max() or 1.0)
    mass = graph.h**2 * (size * graph.h ** (graph.m or 0) if laplacian == "L_u" else degrees) / graph.rate
    # Products with the matrix are several times quicker when neighbours lie together in memory.
    weights, back = graph.weights[order], np.argsort(order)
    weights.indices, weights.has_sorted_indices = back.astype(np.int32)[weights.indices], False
    values, vectors = lowest_eigenpairs(weights, mass[order], count)
    vectors = vectors[back] * (np.sqrt(degrees)[:, None] if laplacian == "L_n" else 1)
    remarks = []
    if (rough := roughness(graph.weights, graph.degrees)) > _ROUGH:
        remarks.append(
            f"Degrees change sharply between joined points, which can move the eigenvalues by {min(rough, 0.5):.0%} or "
            f"more. If that is noise, a larger {'k' if graph.k else 'h'} reduces it."
        )
    if np.abs(values.imag).max() > 1e-6 * np.abs(values).max():
        remarks.append(
            f"The graph is directed. These are real parts; imaginary parts reach {np.abs(values.imag).max():.2g}."
        )
    # Of a conjugate pair, the real part of one vector and the imaginary part of the other span their plane.
    vectors = np.where(values.imag < 0, vectors.imag, vectors.real)
    vectors /= np.sqrt(np.mean(vectors**2, 0)) * np.sign(vectors[np.argmax(np.abs(vectors), 0), np.arange(count)])
    eigenvalues = np.where(np.abs(values) < 1e-6 * np.abs(values).max(), 0, values.real)
    smallest = np.min((graph.degrees - graph.weights.diagonal()) / mass)
    unreliable = (eigenvalues > 0) & (eigenvalues >= 0.9 * smallest) & (laplacian == "L_u")
    if unreliable.any():
        remarks.append(
            f"Eigenvalues from number {np.argmax(unreliable)} on reach the range "
            f"of the degree, which starts at {smallest:.4g} "
            "on this scale. They estimate nothing. Use L_rw, or a graph from 'lapsym design --constant-degree'."
        )
    return Spectrum(eigenvalues, vectors, unreliable, laplacian, graph, tuple(remarks))
