"""What the kernels raise. They know that something is wrong; the search layer finds out where."""


class CellNotFinite(ArithmeticError):
    """A training row or a query holds NaN or infinity."""


class KeyOverflow(ArithmeticError):
    """A neighbour's key is too large for float64."""


class TooManyNeighbors(Exception):
    """A radius search found more rows than the caller made room for."""
