/* Ends the file of an instruction set, which names its symbol KERNELS and itself NAME. */
#include "dense_loops.h"
#include "packed_loops.h"

const kernel_set KERNELS = {
    NAME, multiply, count, sum_missing, read_dense, tally_dense, multiply_dense,
};
