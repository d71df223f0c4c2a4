"""Split a table, and score the answers on the rows that were held out.

dataset         a table and the splits of it, which keep groups together and time in order
folds           rows to train on and rows to test on
timeline        folds that test on later rows than they train on
splitters       the folds of a scikit-learn splitter
left_out        answers for training rows that owe nothing to their own labels
leave_one_out   which rows can be left out of one shared index
grid            many settings scored on the same folds
scorecard       answers against the truth, and against the baseline
uncertainty     how far a score may be off
"""
