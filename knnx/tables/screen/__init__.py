"""Find the rows and columns that would mislead. Values must prove it: a name alone never does."""
