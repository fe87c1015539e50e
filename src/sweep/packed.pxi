# Products of real vectors with packed genotypes, through the integer kernels of kernels.h.

from libc.math cimport fabs, sqrt

cdef enum:
    MAX_DIGITS = 7  # 55 bits, more than a float64 has

cdef bytes DOSES = b"\2\0\1\0"
cdef bytes IS_MISSING = b"\0\1\0\0"


cdef inline packed_calls as_calls(const uint8_t[:, ::1] rows) noexcept nogil:
    return packed_calls(&rows[0, 0], rows.shape[0], rows.shape[1])


cdef class Samples:
    """The samples analysed among the `n_stored` of a file, and the kernels that read them."""

    cdef const kernel_set *kernels
    cdef const Py_ssize_t[::1] index
    cdef Py_ssize_t[::1] digit_position
    cdef uint64_t[::1] mask
    cdef Py_ssize_t n_stored, padded

    def __init__(self, const Py_ssize_t[::1] index, Py_ssize_t n_stored, str kernel):
        self.kernels = find_kernels(kernel)
        self.index = index
        self.n_stored = n_stored
        self.padded = (n_stored + CHUNK_SAMPLES - 1) // CHUNK_SAMPLES * CHUNK_SAMPLES
        self.mask = np.zeros(self.padded // 32, np.uint64)
        self.digit_position = np.empty(index.shape[0], np.intp)
        cdef Py_ssize_t i, sample, within
        for i in range(index.shape[0]):
            sample = index[i]
            within = sample % CHUNK_SAMPLES
            self.mask[sample // 32] |= <uint64_t>1 << 2 * (sample % 32)
            self.digit_position[i] = sample - within + within % 4 * CHUNK_BYTES + within // 4

    def __reduce__(self):
        return samples_here, (np.asarray(self.index), self.n_stored)

    def count(self, const uint8_t[:, ::1] calls):
        """Per variant, the samples that are missing, have one copy of A1, and have none."""
        counts = np.empty((calls.shape[0], 3), np.int32)
        cdef int32_t[:, ::1] out = counts
        with nogil:
            self.kernels.count(as_calls(calls), &self.mask[0], &out[0, 0])
        return counts

    def unpack(self, const uint8_t[:, ::1] calls, const double[:, ::1] values):
        """The matrix of values[variant, code], variants by samples."""
        unpacked = np.empty((calls.shape[0], self.index.shape[0]))
        cdef double[:, ::1] out = unpacked
        cdef Py_ssize_t variant, i
        cdef size_t sample
        with nogil:
            for variant in range(calls.shape[0]):
                for i in range(out.shape[1]):
                    sample = self.index[i]
                    out[variant, i] = values[
                        variant, calls[variant, sample // 4] >> 2 * (sample % 4) & 3
                    ]
        return unpacked


def samples_here(index, n_stored):
    """The machine that unpickles may have another instruction set."""
    return Samples(index, n_stored, KERNELS[0])


cdef inline int64_t nearest(double x) noexcept nogil:
    """The nearest integer, for |x| < 2^55; halves and the ulp below them may go either way."""
    return <int64_t>(x + (0.5 if x > 0 else -0.5))


cdef class Digits:
    """Vectors rounded to unit * (an integer written in base 256, with digits from -128 to 127).

    Each vector gets the fewest digits that bring the norm of its rounding error to about
    `tolerance` times its own; 0 asks for float64's precision. `errors` is vector - rounded.
    """

    cdef Samples samples
    cdef int8_t[:, ::1] rows
    cdef int8_t[:, ::1] by_sample
    cdef Py_ssize_t[::1] first_row
    cdef double[::1] units
    cdef int64_t[::1] row_sums
    cdef readonly object errors

    def __init__(self, Samples samples, const double[:, ::1] vectors, const double[::1] tolerance):
        cdef Py_ssize_t v, width = vectors.shape[0]
        self.samples = samples
        self.by_sample = None
        self.first_row = np.zeros(width + 1, np.intp)
        self.units = np.empty(width)
        for v in range(width):
            n_digits = self.choose_unit(v, vectors[v], tolerance[v])
            self.first_row[v + 1] = self.first_row[v] + n_digits
        self.rows = aligned_zeros(self.first_row[width], samples.padded, np.int8)
        self.row_sums = np.zeros(self.first_row[width], np.int64)
        self.errors = np.empty((width, vectors.shape[1]))
        cdef double[:, ::1] errors = self.errors
        cdef int64_t[::1] integers = np.empty(samples.padded, np.int64)
        with nogil:
            for v in range(width):
                self.write_digits(v, vectors[v], errors[v], integers)

    def __reduce__(self):
        """Only what products need; `errors` stays behind."""
        numbers = [self.rows, self.first_row, self.units, self.row_sums]
        return Digits, (self.samples, np.empty((0, 1)), np.empty(0)), [*map(np.asarray, numbers)]

    def __setstate__(self, numbers):
        rows, self.first_row, self.units, self.row_sums = numbers
        self.rows = aligned_zeros(len(rows), self.samples.padded, np.int8)
        np.asarray(self.rows)[:] = rows

    cdef int choose_unit(self, Py_ssize_t v, const double[::1] vector, double tolerance) noexcept:
        """Returns the number of digits. Rounding errors are uniform, with variance unit^2 / 12."""
        cdef double largest = 0, squares = 0
        cdef Py_ssize_t i
        for i in range(vector.shape[0]):
            largest = max(largest, fabs(vector[i]))
            squares += vector[i] * vector[i]
        cdef double unit = largest / 126.9 if largest else 1
        cdef int digits = 1
        while digits < MAX_DIGITS and unit > tolerance * sqrt(12 * squares / vector.shape[0]):
            unit /= 256
            digits += 1
        self.units[v] = unit
        return digits

    cdef void write_digits(
        self, Py_ssize_t v, const double[::1] vector, double[::1] errors, int64_t[::1] integers
    ) noexcept nogil:
        cdef Py_ssize_t i, row, padded = integers.shape[0]
        cdef double unit = self.units[v], per_unit = 1 / unit
        cdef int64_t integer, total
        cdef int64_t *shifted = &integers[0]
        cdef int8_t *digits
        # Adding 128 to each digit makes them the plain bytes of a non-negative number.
        cdef int64_t bias = 0x0080808080808080
        integers[:] = bias
        for i in range(vector.shape[0]):
            integer = nearest(vector[i] * per_unit)
            errors[i] = vector[i] - integer * unit
            shifted[self.samples.digit_position[i]] = integer + bias
        cdef int shift = 0
        for row in range(self.first_row[v], self.first_row[v + 1]):
            digits = &self.rows[row, 0]
            total = 0
            for i in range(padded):
                total += <uint64_t>shifted[i] >> shift & 255
                digits[i] = <int8_t>((<uint64_t>shifted[i] >> shift) ^ 128)
            self.row_sums[row] = total - 128 * padded
            shift += 8

    cdef int32_t[:, ::1] multiply(self, const uint8_t[:, ::1] calls, const uint8_t *doses):
        cdef int32_t[:, ::1] out = np.empty((calls.shape[0], self.rows.shape[0]), np.int32)
        with nogil:
            self.samples.kernels.multiply(
                as_calls(calls), doses, &self.rows[0, 0], self.rows.shape[0], &out[0, 0]
            )
        return out

    cdef int32_t[:, ::1] sum_missing(self, const uint8_t[:, ::1] calls, double missing_rate):
        """Each row of digits summed over each variant's missing calls, by the cheaper route."""
        cdef Py_ssize_t n_rows = self.rows.shape[0]
        if n_rows < 5 + missing_rate * (2000 + 12 * n_rows):  # in the time that one row takes
            return self.multiply(calls, IS_MISSING)
        cdef Py_ssize_t stride = (n_rows + DIGIT_GROUP - 1) // DIGIT_GROUP * DIGIT_GROUP
        if self.by_sample is None:
            by_sample = aligned_zeros(self.samples.padded, stride, np.int8)
            planes = np.asarray(self.rows).reshape(n_rows, -1, 4, CHUNK_BYTES)
            in_order = by_sample.reshape(-1, CHUNK_BYTES, 4, stride)
            in_order[..., :n_rows] = planes.transpose(1, 3, 2, 0)
            self.by_sample = by_sample
        cdef const int8_t[:, ::1] digits = self.by_sample
        cdef uint32_t[::1] scratch = np.empty(self.samples.n_stored + 1, np.uint32)
        cdef int32_t[:, ::1] out = np.empty((calls.shape[0], stride), np.int32)
        with nogil:
            self.samples.kernels.sum_missing(
                as_calls(calls), &self.samples.mask[0], &digits[0, 0], stride, &scratch[0],
                &out[0, 0],
            )
        return out

    def cross(
        self,
        const uint8_t[:, ::1] calls,
        const double[::1] means,
        const double[::1] shifts,
        double missing_rate,
        bytes doses=DOSES,
    ):
        """rounded @ (X - shifts), where X holds doses[code], and `means` for missing calls."""
        cdef int32_t[:, ::1] called = self.multiply(calls, doses)
        cdef int32_t[:, ::1] missing = None
        if missing_rate:
            missing = self.sum_missing(calls, missing_rate)
        products = np.empty((self.units.shape[0], calls.shape[0]))
        cdef double[:, ::1] out = products
        cdef Py_ssize_t j, v, row
        cdef double total
        with nogil:
            for j in range(calls.shape[0]):
                for v in range(out.shape[0]):
                    total = 0
                    for row in range(self.first_row[v + 1] - 1, self.first_row[v] - 1, -1):
                        total = 256 * total + (called[j, row] - shifts[j] * self.row_sums[row])
                        if missing_rate:
                            total += means[j] * missing[j, row]
                    out[v, j] = total * self.units[v]
        return products


def transpose_calls(const uint8_t[:, ::1] calls):
    """Rows of samples from rows of variants, with a row for each padding sample too."""
    cdef Py_ssize_t m = calls.shape[0], row_bytes = calls.shape[1], width = (m + 3) // 4
    transposed = np.empty((4 * row_bytes, width), np.uint8)
    cdef uint8_t[:, ::1] out = transposed
    cdef Py_ssize_t block, byte, column, i
    cdef uint32_t square, swap
    with nogil:
        for block in range((width + 63) // 64):  # a cache line of each output row at a time
            for byte in range(row_bytes):
                for column in range(64 * block, min(64 * block + 64, width)):
                    square = 0
                    for i in range(4):
                        square |= <uint32_t>calls[min(4 * column + i, m - 1), byte] << 8 * i
                    # Transpose 4 x 4 calls: within each 2 x 2 corner, then the corners.
                    swap = (square ^ square >> 6) & 0x00CC00CC
                    square ^= swap ^ swap << 6
                    swap = (square ^ square >> 12) & 0x0000F0F0
                    square ^= swap ^ swap << 12
                    for i in range(4):
                        out[4 * byte + i, column] = <uint8_t>(square >> 8 * i)
    return transposed
