# Column means and centred sums of squares of a dense tile, in one reading.

from libc.math cimport isnan

cdef enum:
    LANES = 8  # independent sums, which the compiler turns into vector registers


cdef void sum_down_column(
    const double *x, Py_ssize_t n, double origin, double *total, double *squares
) noexcept nogil:
    cdef double[LANES] totals
    cdef double[LANES] lane_squares
    cdef double offset
    cdef Py_ssize_t i, lane
    for lane in range(LANES):
        totals[lane] = lane_squares[lane] = 0
    for i in range(n // LANES):
        for lane in range(LANES):
            offset = x[i * LANES + lane] - origin
            totals[lane] += offset
            lane_squares[lane] += offset * offset
    for i in range(n - n % LANES, n):
        totals[0] += x[i] - origin
        lane_squares[0] += (x[i] - origin) * (x[i] - origin)
    for lane in range(LANES):
        total[0] += totals[lane]
        squares[0] += lane_squares[lane]


cdef void sum_along_rows(
    const double *x, Py_ssize_t n, Py_ssize_t m, Py_ssize_t stride, double *totals, double *squares
) noexcept nogil:
    cdef double a, b, c, d
    cdef const double *row
    cdef Py_ssize_t i, j
    for i in range(n // 4):
        row = x + 4 * i * stride
        for j in range(m):
            a, b = row[j] - x[j], row[j + stride] - x[j]
            c, d = row[j + 2 * stride] - x[j], row[j + 3 * stride] - x[j]
            totals[j] += (a + b) + (c + d)
            squares[j] += (a * a + b * b) + (c * c + d * d)
    for i in range(n - n % 4, n):
        for j in range(m):
            a = x[i * stride + j] - x[j]
            totals[j] += a
            squares[j] += a * a


cdef void sum_present(
    const double[:, :] tile, double[::1] origins, double[::1] totals, double[::1] squares,
    double[::1] counts,
) noexcept nogil:
    """The same sums over the values that are not NaN, about the first of them."""
    cdef Py_ssize_t i, j, n = tile.shape[0], m = tile.shape[1]
    for j in range(m):
        i = 0
        while i < n - 1 and isnan(tile[i, j]):
            i += 1
        origins[j] = tile[i, j]
        totals[j] = squares[j] = counts[j] = 0
    cdef bint by_column = tile.strides[0] == sizeof(double)
    cdef Py_ssize_t outer, inner
    cdef double offset
    for outer in range(m if by_column else n):
        for inner in range(n if by_column else m):
            i, j = (inner, outer) if by_column else (outer, inner)
            if not isnan(tile[i, j]):
                offset = tile[i, j] - origins[j]
                totals[j] += offset
                squares[j] += offset * offset
                counts[j] += 1


def add_moments(
    const double[:, :] tile, Py_ssize_t[::1] observed, double[::1] means, double[::1] squares
):
    """Update the columns' moments with more rows, skipping NaN; says if they stay finite.

    The tile has contiguous rows or columns. Its sums are taken about each column's first value,
    which makes a constant column exactly 0, and whatever the offset cancels by n at worst.
    """
    cdef Py_ssize_t j, n = tile.shape[0], m = tile.shape[1]
    cdef double[:, ::1] sums = np.zeros((4, m))
    cdef double[::1] origins = sums[0], totals = sums[1], raw = sums[2], counts = sums[3]
    cdef double step, share, check = 0
    with nogil:
        if tile.strides[0] == sizeof(double):
            for j in range(m):
                sum_down_column(&tile[0, j], n, tile[0, j], &totals[j], &raw[j])
        else:
            sum_along_rows(&tile[0, 0], n, m, tile.strides[0] // 8, &totals[0], &raw[0])
        for j in range(m):
            origins[j], counts[j] = tile[0, j], n
            check += raw[j]
        if isnan(check):
            sum_present(tile, origins, totals, raw, counts)
        check = 0
        for j in range(m):
            if counts[j]:  # the pairwise update of Chan, Golub and LeVeque
                step = origins[j] - means[j] + totals[j] / counts[j]
                share = counts[j] / (observed[j] + counts[j])
                squares[j] += raw[j] - totals[j] * totals[j] / counts[j]
                squares[j] += step * share * observed[j] * step
                means[j] += step * share
                observed[j] += <Py_ssize_t>counts[j]
            check += 0 * squares[j]
    return check == 0
