"""Find the rows and columns that would mislead. Values must prove it: a name alone never does.

roles                       what the options say each column is for, and which is the label
selection                   which of the others are features, and of what kind
signs, codes, disguises     the tests for identifiers, row numbers, free text and the label itself
numbers                     marks for a gap, and wild values, in the features
leaks                       features that stay, but give the label away
rows, totals, unlabelled    rows that are not data
"""
