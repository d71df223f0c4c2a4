# exp and sin, to 1e-15 of their value. Unlike calls to libm, the compiler can vectorise them.

from libc.stdint cimport uint64_t
from libc.string cimport memcpy


cdef const double LOWEST = -708  # Below it, the result would not be a normal float.
cdef const double LOG2_E = 1.4426950408889634
# log(2) in two parts. The first has so few bits that its product with an exponent is exact.
cdef const double LOG_2_HIGH = 0.6931471803691238
cdef const double LOG_2_LOW = 1.9082149292705877e-10
# Adding 1.5 * 2 ** 52 rounds a number to a whole one, which then stands in the lowest bits.
cdef const double ROUNDER = 6755399441055744.0

cdef enum:
    EXPONENT_BIAS = 1023
    FRACTION_BITS = 52


cdef inline double exponential(double given) noexcept nogil:
    """2 ** n * exp(x - n log 2). Above 0 gives 1, and NaN gives 0."""
    cdef double x = max(min(given, 0.0), LOWEST)
    cdef double rounded = x * LOG2_E + ROUNDER
    cdef double n = rounded - ROUNDER
    cdef double result = near_zero(x - n * LOG_2_HIGH - n * LOG_2_LOW) * power_of_two(rounded)
    return result if given >= LOWEST else 0.0


cdef inline double power_of_two(double rounded) noexcept nogil:
    cdef uint64_t bits
    cdef double power
    memcpy(&bits, &rounded, sizeof(bits))
    bits = (bits + EXPONENT_BIAS) << FRACTION_BITS
    memcpy(&power, &bits, sizeof(power))
    return power


cdef inline double near_zero(double x) noexcept nogil:
    """Taylor's series to x ** 12, for |x| up to log(2) / 2. Its parts run side by side."""
    cdef double square = x * x
    cdef double fourth = square * square
    cdef double low = x + square * (1 / 2.0 + x * (1 / 6.0))
    cdef double middle = 1 / 24.0 + x * (1 / 120.0) + square * (1 / 720.0 + x * (1 / 5040.0))
    cdef double high = 1 / 40320.0 + x * (1 / 362880.0)
    high += square * (1 / 3628800.0 + x * (1 / 39916800.0) + square * (1 / 479001600.0))
    return 1 + (low + fourth * (middle + fourth * high))


cdef inline double sine(double x) noexcept nogil:
    """Taylor's series to x ** 21, for x from 0 to pi / 2."""
    cdef double square = x * x, factor = 1
    cdef int power
    for power in range(21, 1, -2):
        factor = 1 - factor * square * (1.0 / (power * (power - 1)))
    return x * factor
