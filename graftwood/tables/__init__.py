"""Tables as people save them.

`formats` opens a file as blocks of cells, and `inference` decides what each column holds. `read`
puts the two together for a fit, `stream` reads new rows for a model, and `write` saves predictions.
"""
