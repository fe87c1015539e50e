# Proof that a candidate outside the working set changes nothing; see search/screen.py.

from libc.math cimport INFINITY


def add_explained(const double[:, ::1] products, double[::1] explained):
    """explained += (products ** 2).sum(axis=0)"""
    cdef Py_ssize_t v, j
    with nogil:
        for v in range(products.shape[0]):
            for j in range(products.shape[1]):
                explained[j] += products[v, j] * products[v, j]


def score_claims(
    const double[:, ::1] products,
    const double[::1] explained,
    const double[::1] norms,
    const double[::1] error_scales,
    double basis_error,
    const Py_ssize_t[::1] anchors,
    const double[:, ::1] terms,
    double[::1] scores,
):
    """An upper bound on how near each candidate comes to refuting any claim; 1 would refute it.

    With h >= |U'x| and the claim's `terms` a, b, c, the score is the largest
    (a |x'anchor| + b h + c error_scale) / sqrt(norm - h^2).
    """
    cdef Py_ssize_t j, claim, m = scores.shape[0]
    cdef double[::1] inside = np.empty(m)
    cdef const double *anchor
    cdef double a, b, c, bound, outside
    with nogil:
        for j in range(m):
            inside[j] = sqrt(explained[j]) + basis_error * error_scales[j]
            scores[j] = 0
        for claim in range(anchors.shape[0]):
            anchor = &products[anchors[claim], 0]
            a, b, c = terms[claim, 0], terms[claim, 1], terms[claim, 2]
            for j in range(m):
                bound = a * fabs(anchor[j]) + b * inside[j] + c * error_scales[j]
                scores[j] = max(scores[j], bound)
        for j in range(m):
            outside = norms[j] - inside[j] * inside[j]
            scores[j] = scores[j] / sqrt(outside) if outside > 0 else INFINITY
