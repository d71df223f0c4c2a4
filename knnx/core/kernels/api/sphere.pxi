# Rows for the haversine distance.
#
# Uses: metric/haversine

from libc.math cimport cos, fabs, sin

from numpy import empty


def on_sphere(const double[:, ::1] angles):
    """From latitudes and longitudes: the rows, and the largest magnitude of each angle."""
    cdef double[:, ::1] rows = empty((angles.shape[0], 5))
    cdef double latitude, longitude, radius, top_latitude = 0, top_longitude = 0
    cdef Py_ssize_t at
    with nogil:
        for at in range(angles.shape[0]):
            latitude, longitude = angles[at, 0], angles[at, 1]
            radius, rows[at, Z] = cos(latitude), sin(latitude)
            rows[at, X], rows[at, Y] = radius * cos(longitude), radius * sin(longitude)
            rows[at, LATITUDE], rows[at, LONGITUDE] = latitude, longitude
            top_latitude = max(top_latitude, fabs(latitude))
            top_longitude = max(top_longitude, fabs(longitude))
    return rows.base, (top_latitude, top_longitude)
