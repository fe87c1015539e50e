"""Subset selection on a working set of columns, by an incrementally updated QR factorisation.

Two levels keep a move cheap. A WorkingSet gives its columns coordinates in an orthonormal basis
of every column that has ever entered a model; only a column's first entry costs work in n. An
UpdatedQR factors the current model in those coordinates, and a Search moves it.
"""

from libc.string cimport memcpy, memmove, memset

import numpy as np

include "search/blas.pxi"
include "search/basis.pxi"
include "search/matrix.pxi"
include "search/working_set.pxi"
include "search/forecast.pxi"
include "search/qr.pxi"
include "search/moves.pxi"
include "search/look_ahead.pxi"
include "search/exhaustive.pxi"
