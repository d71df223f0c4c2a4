"""What counts as few or many, wherever a column is judged."""

FEW_ROWS = 20  # Below this, chance alone makes a column distinct, consecutive or like the label.
FEW_CLASSES = 20  # Half-star ratings are classes; prices are not.
MAX_LEVELS = 100  # different values in a category
