"""Active Appearance Models for napari. Coordinates are (row, column), integers at pixel centres."""

import lazy_loader

# The names in __init__.pyi are imported on first use, so that this import loads neither Qt nor numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
