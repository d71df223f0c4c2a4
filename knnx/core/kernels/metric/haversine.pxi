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
    if is_nearby(query, row, stride):
        return nearby_haversine(query, row, stride)
    cdef double latitude = row[LATITUDE * stride]
    cdef double north = fabs(query[LATITUDE] - latitude)
    cdef double east = fabs(query[LONGITUDE] - row[LONGITUDE * stride])
    if max(fabs(query[LATITUDE]), fabs(latitude)) > M_PI / 2 or east > 4 * M_PI:
        # Past a pole the formula's terms cancel, and after many turns the difference is rounded.
        return 2 * asin(sqrt(min(squared_chord / 4, 1)))
    north, east = sin(north / 2), sin(east / 2)
    cdef double total = north * north + cos(query[LATITUDE]) * cos(latitude) * (east * east)
    return 2 * asin(sqrt(min(total, 1)))


cdef inline uint64_t haversine_lanes(
    const double* query, const double* columns, Py_ssize_t stride, double* angles
) noexcept nogil:
    """For LANES rows that are stored by column. Returns a bit for each row that got its angle."""
    cdef double lanes[LANES]
    cdef double is_far[LANES]
    cdef Py_ssize_t lane
    for lane in range(LANES):
        lanes[lane] = nearby_haversine(query, columns + lane, stride)
        is_far[lane] = 0.0 if is_nearby(query, columns + lane, stride) else 1.0
    store(angles, load(lanes))
    return at_most(load(is_far), splat(0))


cdef inline bint is_nearby(
    const double* query, const double* row, Py_ssize_t stride
) noexcept nogil:
    cdef double latitude = row[LATITUDE * stride]
    cdef double north = fabs(query[LATITUDE] - latitude)
    cdef double east = fabs(query[LONGITUDE] - row[LONGITUDE * stride])
    cdef double highest = max(fabs(query[LATITUDE]), fabs(latitude))
    return (max(north, east) <= SMALL_ANGLE) & (highest <= M_PI / 2)


cdef inline double nearby_haversine(
    const double* query, const double* row, Py_ssize_t stride
) noexcept nogil:
    """The same formula by series. The dot product is the latitudes' cosines times cos(east)."""
    cdef double north = query[LATITUDE] - row[LATITUDE * stride]
    cdef double east = query[LONGITUDE] - row[LONGITUDE * stride]
    cdef double dot = query[X] * row[X * stride] + query[Y] * row[Y * stride]
    return arc_of(2 * (versine(north) + dot * exsecant(east)))


cdef inline double versine(double angle) noexcept nogil:
    """1 - cos(angle), for a small one."""
    cdef double square = angle * angle
    return square * (0.5 - square * (1.0 / 24 - square * (1.0 / 720 - square * (1.0 / 40320))))


cdef inline double exsecant(double angle) noexcept nogil:
    """1 / cos(angle) - 1, for a small one."""
    cdef double square = angle * angle
    cdef double series = 61.0 / 720 + square * (277.0 / 8064 + square * (50521.0 / 3628800))
    return square * (0.5 + square * (5.0 / 24 + square * series))


cdef inline double arc_of(double square) noexcept nogil:
    """2 asin(chord / 2), from a small chord's square."""
    cdef double series = 3.0 / 640 + square * (5.0 / 7168 + square * (35.0 / 294912))
    return sqrt(square) * (1 + square * (1.0 / 24 + square * series))


cdef inline double longest_chord(double arc) noexcept nogil:
    """At least the computed chord of any two points whose computed angle is within `arc`."""
    cdef double chord = arc if arc < SMALL_ANGLE else 2 * sin(min(arc, M_PI) / 2)
    return chord * (1 + CHORD_ERROR) + CHORD_ERROR
