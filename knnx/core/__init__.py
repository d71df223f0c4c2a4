"""The Cython loops: arrays in, arrays out. Callers have checked every argument."""
