"""Statistics of many specimens' shapes."""

import numpy as np

from napari_aam.engine.geometry.procrustes import align


def procrustes_coordinates(shapes: np.ndarray) -> np.ndarray:
    """(specimens, n, 2) aligned, centred and of unit centroid size. Mirror images are reflected."""
    placed = ~np.isnan(shapes[..., 0])
    usable = placed.any(axis=0)
    aligned = np.full_like(shapes, np.nan)
    aligned[:, usable] = align(shapes[:, usable]).aligned
    aligned -= np.nanmean(aligned, axis=1, keepdims=True)
    aligned /= np.sqrt(np.nansum(aligned**2, axis=(1, 2), keepdims=True))
    aligned[~placed] = np.nan
    return aligned
