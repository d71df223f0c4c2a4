"""From bytes or a DataFrame to columns of cells. `files.open_source` is the way in.

files                         tells a file's format, and hands it to one of the next three
delimited, dialect, records   text: parsing in pieces, its separator, and which lines are rows
workbooks, sheet_styles       Excel and OpenDocument
arrow                         Parquet, Arrow and Polars
frames, given                 tables in memory, and labels passed beside them
layout, header                the titles and the header of text or of a sheet
source, cells, arrays, names  what all of those produce: an open table, and its columns
reading                       one cell's value under both conventions, from one of the next three
numbers, durations, dates     cells as people write them
quantities, units, text       whether a cell is one of those, its unit, and its spelling
"""
