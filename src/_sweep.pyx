"""The arithmetic of a pass over the candidates, one block at a time and without the GIL."""

import numpy as np

include "sweep/kernels.pxi"
include "sweep/packed.pxi"
include "sweep/dense.pxi"
include "sweep/bounds.pxi"
