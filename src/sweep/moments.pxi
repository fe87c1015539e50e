# Column means and centred sums of squares of a dense block, in one reading.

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


def column_moments(const double[:, :] block, double[::1] means, double[::1] squares):
    """Fill `means` and `squares` for a block with contiguous rows or columns; True if finite.

    Sums are taken about each column's first value. That makes a constant column exactly 0, and
    whatever the offset it cancels by a factor of n at worst.
    """
    cdef Py_ssize_t j, n = block.shape[0], m = block.shape[1]
    cdef double total, check = 0
    with nogil:
        means[:] = 0
        squares[:] = 0
        if block.strides[0] == sizeof(double):
            for j in range(m):
                sum_down_column(&block[0, j], n, block[0, j], &means[j], &squares[j])
        else:
            sum_along_rows(
                &block[0, 0], n, m, block.strides[0] // <Py_ssize_t>sizeof(double), &means[0],
                &squares[0],
            )
        for j in range(m):
            total = means[j]
            means[j] = block[0, j] + total / n
            squares[j] -= total * total / n
            check += 0 * squares[j]
    return check == 0
