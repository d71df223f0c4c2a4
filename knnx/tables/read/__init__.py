"""From bytes or a DataFrame to columns of cells. `files.open_source` is the way in."""
