"""The pictures. Each `draw_` function fills one panel, and `figure` lays the panels out.

matplotlib is imported on first use.
"""
