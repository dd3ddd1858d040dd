"""Active Appearance Models for napari. Coordinates are (row, column), integers at pixel centres."""

from importlib import import_module
from typing import Any

# Imported on first use, so that `import napari_aam` loads neither Qt nor numba.
_HOME_OF = {
    "AamError": "engine.errors",
    "Cancelled": "engine.errors",
    "Example": "engine.example",
    "Fit": "engine.search.fit",
    "Item": "batch.export",
    "Model": "io.model.file",
    "Path": "engine.geometry.shape",
    "SearchSettings": "engine.settings",
    "Shape": "engine.geometry.shape",
    "TrainSettings": "engine.settings",
    "check_shapes": "engine.correspondence.checks",
    "convert": "io.annotations.conversion",
    "correspond": "engine.correspondence.outlines",
    "cross_validate": "engine.evaluation",
    "export": "batch.export",
    "load_model": "io.model.file",
    "open_dock": "viewer.console",
    "open_image": "io.images.reading",
    "read_examples": "io.annotations.examples",
    "read_image": "io.images.reading",
    "read_shapes": "io.annotations.shapes",
    "sample": "samples",
    "segment": "batch.run",
    "show": "viewer.console",
    "train": "io.model.file",
    "write_shapes": "io.annotations.shapes",
}
__all__ = list(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
