"""The jobs that `width.py` times."""
