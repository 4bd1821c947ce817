"""Write matrices and vectors."""

from pathlib import Path

import numpy as np
from scipy import sparse

from lapsym.numeric.compile import Array
from lapsym.spec.files import replacing


def save_matrix(matrix: sparse.csr_array, path: Path) -> None:
    # Through an open file, since the libraries add an extension of their own to a name that differs in case.
    with replacing(path) as scratch, scratch.open("wb") as file:
        if path.suffix.lower() == ".npz":
            sparse.save_npz(file, matrix, compressed=False)
        else:
            from scipy.io import mmwrite

            mmwrite(file, matrix)


def save_columns(columns: Array, path: Path) -> None:
    with replacing(path) as scratch, scratch.open("wb") as file:
        if path.suffix.lower() == ".npy":
            np.save(file, columns)
        else:
            header = ",".join(f"v{index}" for index in range(columns.shape[1]))
            np.savetxt(file, columns, "%.10g", ",", header=header, comments="")
