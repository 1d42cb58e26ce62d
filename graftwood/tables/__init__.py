"""Tables as people save them.

A file becomes a `Sheet` of text cells (sources, delimited, workbook, header). Cells become values
(numbers, dates, clocks, labels). `training` decides what each column is, and `streaming` reads new
rows the same way.
"""
