"""Kernel density estimates: `sums` adds `kernels` up over the rows that `plan` finds."""

from knnx.predict.density.kernels import KERNELS
from knnx.predict.density.sums import KernelSums

__all__ = ["KERNELS", "KernelSums"]
