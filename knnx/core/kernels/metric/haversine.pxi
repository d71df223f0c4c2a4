# The angle between two points on the unit sphere. A row is x, y, z, latitude, longitude.
#
# Only x, y and z are summed. Their squared chord bounds the angle, but near points need the
# haversine formula to get its last digits.

from libc.math cimport M_PI, asin, cos, fabs, sin, sqrt
from libc.stdint cimport uint64_t

from knnx.core.simd cimport *

cdef enum:
    X, Y, Z, LATITUDE, LONGITUDE

# Up to this difference in either angle (200 km on Earth), short series are as exact as libm.
cdef const double SMALL_ANGLE = 1.0 / 32
# Above the error of a chord, whether from x, y and z or from the formula.
cdef const double CHORD_ERROR = 2e-14


cdef double haversine(
    const double* query, const double* row, Py_ssize_t stride, double squared_chord
) noexcept nogil:
    cdef double columns[5 * LANES]
    cdef double angles[LANES]
    cdef Py_ssize_t column
    for column in range(5):
        store(columns + column * LANES, splat(row[column * stride]))
    angles[0] = squared_chord
    chords_to_angles(query, columns, LANES, 1, angles)
    return angles[0]


cdef inline void chords_to_angles(
    const double* query, const double* columns, Py_ssize_t stride, uint64_t lanes, double* values
) noexcept nogil:
    """For LANES rows stored by column, replace the squared chords in these lanes by angles."""
    cdef Doubles latitudes = load(columns + LATITUDE * stride)
    cdef Doubles north = absolute(subtract(splat(query[LATITUDE]), latitudes))
    cdef Doubles east = subtract(splat(query[LONGITUDE]), load(columns + LONGITUDE * stride))
    cdef Doubles highest = maximum(absolute(latitudes), splat(fabs(query[LATITUDE])))
    lanes &= ~(  # Only the rows that are too far for the series are left.
        at_most(maximum(north, absolute(east)), splat(SMALL_ANGLE))
        & at_most(highest, splat(M_PI / 2))
    )
    # The haversine formula by series. This dot product is the latitudes' cosines times cos(east).
    cdef Doubles dot = add(
        multiply(splat(query[X]), load(columns + X * stride)),
        multiply(splat(query[Y]), load(columns + Y * stride)),
    )
    cdef Doubles half_square = add(versine(north), multiply(dot, exsecant(east)))  # of the chord
    cdef double angles[LANES]
    cdef Py_ssize_t lane
    store(angles, arc_of(add(half_square, half_square)))
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        angles[lane] = far_haversine(query, columns + lane, stride, values[lane])
    store(values, load(angles))


cdef double far_haversine(
    const double* query, const double* row, Py_ssize_t stride, double squared_chord
) noexcept nogil:
    cdef double latitude = row[LATITUDE * stride]
    cdef double north = fabs(query[LATITUDE] - latitude)
    cdef double east = fabs(query[LONGITUDE] - row[LONGITUDE * stride])
    if max(fabs(query[LATITUDE]), fabs(latitude)) > M_PI / 2 or east > 4 * M_PI:
        # Past a pole the formula's terms cancel, and after many turns the difference is rounded.
        return 2 * asin(sqrt(min(squared_chord / 4, 1)))
    north, east = sin(north / 2), sin(east / 2)
    cdef double total = north * north + cos(query[LATITUDE]) * cos(latitude) * (east * east)
    return 2 * asin(sqrt(min(total, 1)))


cdef inline Doubles versine(Doubles angle) noexcept nogil:
    """1 - cos(angle)"""
    cdef Doubles square = multiply(angle, angle)
    return multiply(square, series(square, 1.0 / 2, -1.0 / 24, 1.0 / 720, -1.0 / 40320, 0))


cdef inline Doubles exsecant(Doubles angle) noexcept nogil:
    """1 / cos(angle) - 1"""
    cdef Doubles square = multiply(angle, angle)
    return multiply(
        square, series(square, 1.0 / 2, 5.0 / 24, 61.0 / 720, 277.0 / 8064, 50521.0 / 3628800)
    )


cdef inline Doubles arc_of(Doubles square) noexcept nogil:
    """2 asin(chord / 2), from the chord's square"""
    return multiply(
        square_root(square), series(square, 1, 1.0 / 24, 3.0 / 640, 5.0 / 7168, 35.0 / 294912)
    )


cdef inline Doubles series(
    Doubles x, double a0, double a1, double a2, double a3, double a4
) noexcept nogil:
    """a0 + a1 x + ... + a4 x^4, by Estrin's scheme."""
    cdef Doubles square = multiply(x, x)
    cdef Doubles low = add(splat(a0), multiply(splat(a1), x))
    cdef Doubles high = add(add(splat(a2), multiply(splat(a3), x)), multiply(splat(a4), square))
    return add(low, multiply(high, square))


cdef inline double longest_chord(double arc) noexcept nogil:
    """At least the computed chord of any two points whose computed angle is within `arc`."""
    cdef double chord = arc if arc < SMALL_ANGLE else 2 * sin(min(arc, M_PI) / 2)
    return chord * (1 + CHORD_ERROR) + CHORD_ERROR
