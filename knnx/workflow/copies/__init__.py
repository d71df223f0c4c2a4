"""Find the rows that belong together although no column says so: copies, and unnamed subjects.

Such rows are nearer to each other than chance allows, and their labels agree. Both are judged on a
sample, so a table without them costs little. docs/splits.md gives the rules.

sample     a few thousand rows, each still beside its copies
views      the sets of columns in which copies might agree
sketch     texts and embeddings as numbers, to be searched likewise
points     the distinct rows in one such set, and their neighbours
clumps     the points that are too near, or hold too many rows, for chance
evidence   whether those rows are copies, by their labels and their numbers
linking    from pairs of copies to groups
search     all of that, from a table to its groups
"""

from knnx.workflow.copies.search import copy_groups, with_copies

__all__ = ["copy_groups", "with_copies"]
