"""From cells to columns of numbers, dates, categories or text, and to labels.

columns                        the kinds of column, which the next line's files define
quantity, category, contents   numbers and dates; categories; texts and embeddings
kinds, tally, date_columns     which kind some cells make
conventions, spellings         1,234 and 04/03/2024; Yes and yes
labels, task                   classes or measurements
classes, measurements          reading each of those
outliers                       marks for a gap, such as -999, and wild values
bad_cells                      one error for all that cannot be read
limits                         what counts as few or many
"""
