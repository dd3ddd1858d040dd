"""What the dock's actions do. Nothing here knows a widget or a napari layer."""
