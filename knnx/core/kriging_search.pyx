"""Kriging: the weights under which a query's neighbours best predict it, and their gradient.

setup.py compiles this source once for each instruction set. A lane holds one neighbour and no sum
crosses lanes, so every target gives the same bits.
"""

include "kernels/kriging/covariance.pxi"
include "kernels/kriging/cholesky.pxi"
include "kernels/kriging/weights.pxi"
include "kernels/kriging/gradient.pxi"
