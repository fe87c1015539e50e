"""A symmetric eigendecomposition in place and without the GIL, which SciPy's own would hold."""

from scipy.linalg.cython_lapack cimport dsyevd

import numpy as np


def decompose(double[:, ::1] matrix):
    """The ascending eigenvalues of a matrix given by its lower triangle, whose rows become the
    eigenvectors. LAPACK's 32-bit workspace limits it to 32,000 rows."""
    cdef int info, n = matrix.shape[0], n_reals = 2 * n * n + 64 * n + 1, n_integers = 5 * n + 3
    values = np.empty(n)
    cdef double[::1] out = values, reals = np.empty(n_reals)
    cdef int[::1] integers = np.empty(n_integers, np.intc)
    with nogil:
        dsyevd(
            "V", "U", &n, &matrix[0, 0], &n, &out[0],
            &reals[0], &n_reals, &integers[0], &n_integers, &info,
        )
    if info:
        raise np.linalg.LinAlgError(f"the eigendecomposition failed with code {info}")
    return values
