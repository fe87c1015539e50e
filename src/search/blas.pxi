# SciPy's BLAS and LAPACK by value, for row-major matrices whose rows are `stride` apart.

from scipy.linalg.cython_blas cimport daxpy, ddot, dgemv, drot, dscal, dtrmm
from scipy.linalg.cython_lapack cimport dtrtri

ctypedef Py_ssize_t index


cdef inline double dot(int n, const double *x, const double *y) noexcept nogil:
    cdef int one = 1
    return ddot(&n, <double *>x, &one, <double *>y, &one)


cdef inline void scale(int n, double factor, double *x) noexcept nogil:
    cdef int one = 1
    dscal(&n, &factor, x, &one)


cdef inline void add_multiple(int n, double factor, const double *x, double *y) noexcept nogil:
    """y += factor * x"""
    cdef int one = 1
    daxpy(&n, &factor, <double *>x, &one, y, &one)


cdef inline void rotate(int n, double *x, double *y, double cosine, double sine) noexcept nogil:
    """x, y = cosine * x + sine * y, cosine * y - sine * x"""
    cdef int one = 1
    drot(&n, x, &one, y, &one, &cosine, &sine)


cdef inline void dot_rows(
    int n_rows, int n, const double *a, int stride, const double *x, double *out
) noexcept nogil:
    """out = a @ x"""
    cdef int one = 1
    cdef double alpha = 1, beta = 0
    dgemv("T", &n, &n_rows, &alpha, <double *>a, &stride, <double *>x, &one, &beta, out, &one)


cdef inline void add_rows(
    int n_rows, int n, double factor, const double *x, const double *a, int stride, double *y
) noexcept nogil:
    """y += factor * x @ a"""
    cdef int one = 1
    cdef double beta = 1
    dgemv("N", &n, &n_rows, &factor, <double *>a, &stride, <double *>x, &one, &beta, y, &one)


cdef inline void invert_upper(int k, double *a, int stride) noexcept nogil:
    """a = inv(a), for a non-singular upper triangle"""
    cdef int info
    dtrtri("L", "N", &k, a, &stride, &info)


cdef inline void multiply_by_upper(
    int k, int n, const double *a, int a_stride, double *b, int b_stride
) noexcept nogil:
    """b = a @ b, for a k x k upper triangle a"""
    cdef double alpha = 1
    dtrmm("R", "L", "N", "N", &n, &k, &alpha, <double *>a, &a_stride, b, &b_stride)
