"""From a table's values to an answer.

pipeline          the interface of a fitted model
plain, learned    its two implementations; `kinds` picks one for some settings
space             the training rows under one distance, and their search
encoder           the interface from values to the matrix that is searched
scaling_encoder   the encoder of the plain metrics; `scaling` has its ways to scale a number
learned_encoder   the encoder of the learned distance
targets           the labels, as classes or as measurements
row_reader        one row, or plain numbers, read without the table reader
extent            the range of the training rows, and how far a row lies beyond it
matching          which training row a row is a copy of
"""
