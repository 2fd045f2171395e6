"""Segments and their order in depth, by normalized cuts with attraction and repulsion."""

import lazy_loader

# The public names are listed in __init__.pyi, and are imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
