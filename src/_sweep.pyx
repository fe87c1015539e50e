"""The arithmetic of a pass over the candidates, one block at a time and without the GIL."""

import numpy as np

include "sweep/packed.pxi"
include "sweep/moments.pxi"
include "sweep/bounds.pxi"
