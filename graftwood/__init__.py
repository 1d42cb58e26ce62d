"""Readable models from tables: reading the table, saving the model, comparing and reporting."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
