"""Which rows belong together, and which come first. Every split obeys what is decided here.

subjects   a column that says whose row each is
time       the column that orders the rows
"""
