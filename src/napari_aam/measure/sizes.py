"""What the table says about one object."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely

from napari_aam.engine.correspondence.matching import single_points
from napari_aam.engine.geometry.adoption import adopted, identified
from napari_aam.engine.geometry.distances import cut_off
from napari_aam.engine.geometry.pose import Pose, centroid_size
from napari_aam.engine.geometry.shape import Shape, pixels_inside
from napari_aam.engine.geometry.template import Template
from napari_aam.io.files import numbered
from napari_aam.io.images.image import Image
from napari_aam.measure.measurements import measured

if TYPE_CHECKING:
    from napari_aam.engine.model import Model

Row = dict[str, Any]

_OUTLINE_SHARE = 0.7  # of the convex hull of all points: an outline spans more, if landmarks are near


def measure(
    shape: Shape, pixels: np.ndarray | None, info: Image, model: "Model | None", pose: Pose | None = None
) -> Row:
    """`pixels` are (rows, columns, channels), or None to leave the intensities empty.

    The place is in pixels; lengths and areas are in `info.unit`. The pose needs the model.
    A size that depends on a point outside the image would be a guess, and is left empty.
    """
    spacing = np.array(info.spacing or (1.0, 1.0), float)
    row: Row = {"unit": info.unit if info.spacing else "px"}
    row["centre_row"], row["centre_column"] = np.nanmean(shape.points, axis=0).tolist()
    size = info.size if pixels is None else pixels.shape
    outside = _outside(shape, size)
    row["cut_by_border"] = is_cut = bool(outside.any())
    if model is not None and len(shape.points) == len(model.mean_shape.points):
        pose = pose or model.align(shape)[0]
        row |= {"angle": pose.angle, "scale": None if is_cut else pose.scale, "mirrored": bool(pose.mirrored)}
    missing = int(np.count_nonzero(~shape.present))
    row["centroid_size"] = None if missing or is_cut else centroid_size(shape.points * spacing)
    row |= {"missing_points": missing} if missing else {}
    defined = _with_measurements(shape, model)
    row |= measured(Template.of(defined), seen_points(defined, size) * spacing)

    physical, taken = shape.with_points(shape.points * spacing), set()
    by_path: Row = {}
    for number, path in enumerate(shape.paths, 1):
        name = next(name for name in numbered(path.name or f"path{number}") if name not in taken)
        taken.add(name)
        if len(corners := physical.along(path)) > 1:
            ends = corners[:1] if path.closed else corners[-1:]
            found = _within(shape.polygon(path), pixels, info)
            found["perimeter"] = float(np.linalg.norm(np.diff(corners, axis=0, append=ends), axis=1).sum())
            if outside[list(path.indices)].any():
                found |= {"area": None, "perimeter": None}
            by_path |= {f"{name}_{quantity}": value for quantity, value in found.items()}
    if (surface := outlined_surface(shape)) is not None:
        row |= _within(surface, pixels, info)
        if any(outside[list(path.indices)].any() for path in shape.paths if len(path) > 1):
            row["area"] = None
    return row | by_path


def seen_points(shape: Shape, size: tuple[int, ...] | None) -> np.ndarray:
    """The shape's points, with those that the image's border cuts off as missing."""
    return np.where(_outside(shape, size)[:, None], np.nan, shape.points)


def _outside(shape: Shape, size: tuple[int, ...] | None) -> np.ndarray:
    return cut_off(shape.points, size[:2]) if size else np.zeros(len(shape.points), bool)


def outlined_surface(shape: Shape) -> shapely.Geometry | None:
    """What the outline encloses, less its holes. None without an outline, or if one of these is not placed.

    A curve or a small ring among landmarks is no outline. Open paths are one only if there is nothing else.
    """
    solids = [path for path in shape.paths if len(path) > 1 and not path.hole]
    outline = [path for path in solids if path.closed] or (solids if not len(single_points(shape)) else [])
    holes = [path for path in shape.paths if path.hole]
    bounds = [*(path for path in outline if path.outer), *holes]
    if not outline or any(len(shape.along(path)) < min(len(path), 2) for path in bounds):
        return None
    own, whole = (
        shapely.MultiPoint(points).convex_hull.area
        for points in (np.vstack([shape.along(path) for path in outline]), shape.points[shape.present])
    )
    if own < _OUTLINE_SHARE * whole:
        return None
    return replace(shape, paths=(*outline, *holes)).surface()


def labelled_surface(shape: Shape) -> shapely.Geometry:
    """The object in a label image: the region that its `area` measures.

    An object without an area is shown by its placed closed paths, or else by the hull of its points.
    """
    if (surface := outlined_surface(shape)) is not None:
        return surface
    return replace(shape, paths=tuple(path for path in shape.paths if path.closed)).surface()


def _with_measurements(shape: Shape, model: "Model | None") -> Shape:
    """A shape from a file has no measurements of its own, and takes the model's."""
    if model is None or Template.of(shape).measurements or not model.template.measurements:
        return shape
    return adopted(identified(shape, model.template), model.template) or shape


def _within(area: shapely.Geometry, pixels: np.ndarray | None, info: Image) -> Row:
    """Intensities are of the finite pixels whose centres lie inside."""
    found: Row = {"area": float(area.area * np.prod(info.spacing or 1)), "mean_intensity": None}
    if pixels is None:
        return found
    window, inside = pixels_inside(area, pixels.shape)
    return found | mean_intensities(np.moveaxis(pixels[window], 2, 0), inside, info)


def mean_intensities(channels: np.ndarray, inside: np.ndarray, info: Image) -> Row:
    """Of all `channels`, which come first, and of each, over the finite values that are `inside`."""
    if channels.dtype.kind == "f":
        inside = inside & np.isfinite(channels).all(axis=0)
    if not inside.any():
        return {}
    means = [float(channel[inside].mean(dtype=float)) for channel in channels]
    found: Row = {"mean_intensity": sum(means) / len(means)}
    if info.colour and len(means) == 3:
        found |= dict(zip(("mean_red", "mean_green", "mean_blue"), means, strict=True))
    elif len(means) > 1:
        found |= {f"mean_channel_{number}": mean for number, mean in enumerate(means, 1)}
    return found
