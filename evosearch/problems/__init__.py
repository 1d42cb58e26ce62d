"""Ready problems for the local searches. All are compiled, and all are minimised."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
