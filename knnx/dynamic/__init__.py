"""An index whose rows come and go.

index       `Index`: the public methods, their checks and the lock
layout      the segments at one moment: searching them, and making the next layout
segments    runs of rows, each with its IDs and its search structure
costs       when rebuilding is cheaper than searching on
inputs      checks of rows, of IDs and of the metric
file        the saved form
"""

from knnx.dynamic.index import Index, load_index

__all__ = ["Index", "load_index"]
