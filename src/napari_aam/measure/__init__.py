"""Numbers from shapes: sizes, intensities and shape statistics."""
