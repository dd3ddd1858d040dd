"""A synthesized texture, warped onto the image for display."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from napari_aam.engine.appearance.combined import CombinedModel
from napari_aam.engine.image.pyramid import Octave
from napari_aam.engine.image.warp import rasterize, sample_points

_LONGEST_SIDE = 256


@dataclass(frozen=True, eq=False)
class Overlay:
    """RGBA uint8 pictures (h, w, 4). Their first pixel lies at `origin` in the image, the next `step` on.

    The residual is red where the image is brighter than the model and blue where it is darker.
    """

    texture: np.ndarray
    residual: np.ndarray
    origin: tuple[float, float]
    step: float


class Painter:
    """Draws the textures of one model."""

    def __init__(self, model: CombinedModel) -> None:
        self._mesh, frame = model.mesh, model.levels[0].frame
        self._corner = self._mesh.points.min(axis=0)
        self._step = frame.step
        cells = np.rint((frame.positions(self._mesh.points) - self._corner) / frame.step).astype(int)
        index = np.full(cells.max(axis=0) + 2, -1)
        index[tuple(cells.T)] = np.arange(len(cells))
        # Cells beside the mesh repeat their nearest pixel, so that its rim does not fade.
        nearest = ndimage.distance_transform_edt(index < 0, return_distances=False, return_indices=True)
        self._index = index[tuple(nearest)]

    def paint(self, points: np.ndarray, texture: np.ndarray, residual: np.ndarray) -> Overlay:
        """Draw on the mesh at `points`. `texture` runs from 0 to 1; `residual` is in standard deviations."""
        low, extent = np.floor(points.min(axis=0)), np.ptp(points, axis=0)
        step = max(1.0, float(extent.max()) / _LONGEST_SIDE)
        rows, columns = (extent / step).astype(int) + 3
        owners, weights = rasterize((points - low) / step, self._mesh.triangles, rows, columns)
        inside = owners >= 0
        corners = self._mesh.points[self._mesh.triangles[owners[inside]]]
        places = (np.einsum("mc,mcd->md", weights[inside], corners) - self._corner) / self._step

        count = self._index.max() + 1
        layers = np.column_stack([texture.reshape(count, -1), residual.reshape(count, -1).mean(axis=1)])
        values = sample_points(Octave(layers.astype(np.float32)[self._index], np.zeros(2), 1), places)
        drawn, difference = np.zeros((2, rows, columns, 4), np.uint8)
        colours = np.full((len(values), 4), 255, np.uint8)
        colours[:, :3] = np.clip(values[:, :-1], 0, 1) * 255 + 0.5
        drawn[inside] = colours
        colours[:] = np.where(values[:, -1:] > 0, (255, 70, 40, 0), (40, 130, 255, 0))
        colours[:, 3] = np.minimum(np.abs(values[:, -1]), 1) * 255
        difference[inside] = colours
        return Overlay(drawn, difference, (float(low[0]), float(low[1])), step)
