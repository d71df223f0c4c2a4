"""The results that `evaluate`, `tune` and `knnx score` return.

What they hold
    report             `Report`, with its subclasses in `classification` and `regression`
    tuning             `Tuning`

How a report is made
    holdout            from a model and rows that it did not train on
    cross_validation   from a model's settings and every fold of a table
    fitted_model       from a model and a table that may hold its own training rows
    overlap            what a test table shares with the training rows
    question           which question the score answers
"""
