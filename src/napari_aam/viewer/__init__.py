"""Everything that needs napari: controllers, layers and widgets, joined in `workflow`."""
