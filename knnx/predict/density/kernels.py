"""The kernels of a density estimate. core/density_search.pyx has their heights."""

import math
from collections.abc import Callable
from typing import NamedTuple

N_COSINE_TERMS = 12  # The next is under 1e-20.


class Kernel(NamedTuple):
    name: str
    log_unit_balls: Callable[[int], float]  # its integral in so many columns, in unit balls
    # At u bandwidths its height is exp(-u ** tail / tail). Without a tail, it is 0 from u = 1 on.
    tail: int | None = None

    def log_volume(self, n_columns: int, bandwidth: float) -> float:
        """The log of the kernel's integral over Euclidean space."""
        log_ball = n_columns / 2 * math.log(math.pi) - math.lgamma(n_columns / 2 + 1)
        return log_ball + self.log_unit_balls(n_columns) + n_columns * math.log(bandwidth)


def _log_cosine_balls(n_columns: int) -> float:
    """n times the integral of sin(s pi / 2) (1 - s) ** (n - 1) up to 1, by the sine's series."""
    terms = (
        (-1) ** step * (math.pi / 2) ** power / math.perm(n_columns + power, power)
        for step, power in enumerate(range(1, 2 * N_COSINE_TERMS, 2))
    )
    return math.log(math.fsum(terms))


KERNELS = {
    kernel.name: kernel
    for kernel in [
        Kernel("gaussian", lambda n: n / 2 * math.log(2) + math.lgamma(n / 2 + 1), tail=2),
        Kernel("tophat", lambda n: 0.0),
        Kernel("epanechnikov", lambda n: -math.log(n / 2 + 1)),
        Kernel("exponential", lambda n: math.lgamma(n + 1), tail=1),
        Kernel("linear", lambda n: -math.log(n + 1)),
        Kernel("cosine", _log_cosine_balls),
    ]
}
