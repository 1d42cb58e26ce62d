"""Rule lists learned by a genetic algorithm: GABIL, and a stronger search on its bit strings."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
