"""napari layers: what is drawn in them, and the mouse and keys that act on them."""
