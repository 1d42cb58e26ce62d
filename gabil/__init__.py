"""Rule lists and scorecards learned by a genetic algorithm, on the bit strings of GABIL."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
