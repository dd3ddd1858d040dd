"""Image files: one module for each family of formats, chosen by `reading`."""
