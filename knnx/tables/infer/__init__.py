"""From cells to columns of numbers, dates or categories, and to labels."""
