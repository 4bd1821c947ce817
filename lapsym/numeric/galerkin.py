"""Eigenvalues of a given operator speed · (Δ + v·∇) on a closed manifold, by Galerkin's method.

The basis is the polynomials in the ambient coordinates. On a circle or a flat torus they span Fourier modes, and on a
sphere the spherical harmonics.
"""

from itertools import combinations_with_replacement
from math import comb

import numpy as np
import scipy.linalg

from lapsym.numeric.compile import Array
from lapsym.numeric.space import Space

_MOST_MONOMIALS, _HIGHEST_DEGREE = 500, 14
_CHUNK = 4000


def galerkin_eigenvalues(space: Space, speed: Array, log_q_slope: Array, count: int) -> tuple[Array, Array]:
    """The lowest real parts for minus the operator, and how far each moves when the basis loses a degree.

    The coefficients are given on `space.grid`, the vector in the frame of `space.axes`.
    """
    points = space.embed(space.grid)
    radius, ambient = np.ptp(points, axis=0).max() / 2, points.shape[1]
    points, frame = (points - points.mean(0)) / radius, space.jacobian(space.grid) @ space.axes(space.grid) / radius
    degree = max(d for d in range(1, _HIGHEST_DEGREE + 1) if d == 1 or comb(ambient + d, d) <= _MOST_MONOMIALS)
    words = [word for d in range(degree + 1) for word in combinations_with_replacement(range(ambient), d)]
    position, volumes = (
        {word: index for index, word in enumerate(words)},
        space.grid_weights / space.density(space.grid),
    )
    mass, stiffness = np.zeros((2, len(words), len(words)))
    for start in range(0, len(points), _CHUNK):
        part = slice(start, start + _CHUNK)
        values = np.ones((len(words), len(points[part])))
        gradients = np.zeros((*values.shape, space.dimension))
        for index, word in enumerate(words[1:], 1):
            parent, axis = position[word[:-1]], word[-1]
            values[index] = values[parent] * points[part, axis]
            gradients[index] = (
                gradients[parent] * points[part, axis, None] + values[parent, :, None] * frame[part, axis]
            )
        mass += (values * volumes[part] / speed[part]) @ values.T
        stiffness += (gradients * volumes[part, None]).reshape(len(words), -1) @ gradients.reshape(len(words), -1).T
        stiffness -= (values * volumes[part]) @ np.einsum("bnm,nm->nb", gradients, log_q_slope[part])
    full, fewer = (
        _lowest(stiffness[:size, :size], mass[:size, :size], count)
        for size in (len(words), comb(ambient + degree - 1, ambient))
    )
    return full, np.abs(full - fewer)


def _lowest(stiffness: Array, mass: Array, count: int) -> Array:
    # On the manifold the monomials are not independent.
    sizes, vectors = np.linalg.eigh(mass)
    basis = (vectors / np.sqrt(np.abs(sizes) + 1e-300))[:, sizes > 1e-11 * sizes[-1]]
    found = np.sort(scipy.linalg.eigvals(basis.T @ stiffness @ basis).real)[:count]
    return np.pad(found, (0, count - len(found)), constant_values=np.inf)
