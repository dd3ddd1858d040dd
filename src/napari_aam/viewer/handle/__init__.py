"""The dock, for scripts and napari's console (docs/scripting.md)."""

from napari_aam.viewer.handle.image_actions import ImageActions
from napari_aam.viewer.handle.model_actions import ModelActions
from napari_aam.viewer.handle.result_actions import ResultActions


class Handle(ImageActions, ModelActions, ResultActions):
    """Drives the dock from a script. `aam.open_dock` returns it, and napari's console calls it `aam_dock`.

    Each method does what its button does, returns when that is done, and raises what the dock would show.

    Examples
    --------
    >>> aam_dock.open("scans")  # doctest: +SKIP
    >>> aam_dock.run_all()  # doctest: +SKIP
    >>> aam_dock.export("results")  # doctest: +SKIP
    """
