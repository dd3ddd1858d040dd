"""What the table says about one object."""

from typing import TYPE_CHECKING, Any

import numpy as np
import shapely

from napari_aam.engine.geometry.pose import Pose, centroid_size
from napari_aam.engine.geometry.shape import Shape, pixels_inside
from napari_aam.io.files import numbered
from napari_aam.io.images.image import Image

if TYPE_CHECKING:
    from napari_aam.engine.model import Model

Row = dict[str, Any]


def measure(
    shape: Shape, pixels: np.ndarray, info: Image, model: "Model | None", pose: Pose | None = None
) -> Row:
    """`pixels` are (rows, columns, channels).

    The place is in pixels; lengths and areas are in `info.unit`. Pose and scores need the model.
    """
    spacing = np.array(info.spacing or (1.0, 1.0), float)
    row: Row = {"unit": info.unit if info.spacing else "px"}
    row["centre_row"], row["centre_column"] = np.nanmean(shape.points, axis=0).tolist()
    scores = []
    if model is not None and len(shape.points) == len(model.mean_shape.points):
        pose, aligned = (pose, pose.undo(shape.points)) if pose else model.align(shape)
        row |= {"angle": pose.angle, "scale": pose.scale, "mirrored": bool(pose.mirrored)}
        scores = model.appearance.shape_scores(aligned).tolist()
    row["centroid_size"] = centroid_size(shape.points * spacing)

    physical, taken = shape.with_points(shape.points * spacing), set()
    by_path: Row = {}
    for number, path in enumerate(shape.paths, 1):
        name = next(name for name in numbered(path.name or f"path{number}") if name not in taken)
        taken.add(name)
        if len(corners := physical.along(path)) > 1:
            ends = corners[:1] if path.closed else corners[-1:]
            found = _within(shape.polygon(path), pixels, info)
            found["perimeter"] = float(np.linalg.norm(np.diff(corners, axis=0, append=ends), axis=1).sum())
            by_path |= {f"{name}_{quantity}": value for quantity, value in found.items()}
    if by_path:
        row |= found if len(shape.paths) == 1 else _within(shape.surface(), pixels, info)
        row.pop("perimeter", None)
    return row | by_path | {f"shape_score_{mode}": score for mode, score in enumerate(scores, 1)}


def _within(area: shapely.Geometry, pixels: np.ndarray, info: Image) -> Row:
    """Intensities are of the finite pixels whose centres lie inside."""
    window, inside = pixels_inside(area, pixels.shape)
    planes = np.moveaxis(pixels[window], 2, 0)
    if pixels.dtype.kind == "f":
        inside &= np.isfinite(planes).all(axis=0)
    found = {"area": float(area.area * np.prod(info.spacing or 1)), "mean_intensity": None}
    if inside.any():
        means = [float(plane[inside].mean(dtype=float)) for plane in planes]
        found["mean_intensity"] = sum(means) / len(means)
        if info.colour and len(means) == 3:
            found |= dict(zip(("mean_red", "mean_green", "mean_blue"), means, strict=True))
        elif len(means) > 1:
            found |= {f"mean_channel_{number}": mean for number, mean in enumerate(means, 1)}
    return found
