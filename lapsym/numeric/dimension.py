"""Estimate the dimension of the manifold that points lie on."""

import numpy as np

from lapsym.numeric.cloud import Cloud
from lapsym.spec.errors import InputError

_NEIGHBOURS = 12
_PATCHES, _PATCH_ROWS = 40, 50


def estimate_dimension(cloud: Cloud) -> float:
    """The maximum-likelihood estimate from ratios of neighbour distances (Levina and Bickel, 2004), pooled."""
    if cloud.points.shape[1] == 1:
        return 1.0
    starts = np.unique(np.linspace(0, max(cloud.size - _PATCH_ROWS, 0), _PATCHES).astype(int)).tolist()
    count = min(_NEIGHBOURS, cloud.size - 1)
    squares = np.concatenate(
        [cloud.nearest(slice(start, min(start + _PATCH_ROWS, cloud.size)), count)[1] for start in starts]
    )
    ratios = (squares[:, :-1] / np.maximum(squares[:, -1:], 1e-300))[squares[:, :-1] > 0]
    if len(ratios) < 10 or ratios.min() == 1:
        raise InputError("there are too few distinct points to estimate the dimension. Give it, as in --set m=2.")
    return min(float(-2 / np.log(ratios).mean()), cloud.points.shape[1])
