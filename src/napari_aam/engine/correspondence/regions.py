"""Traces the regions of a binary or label image, and finds which lie within which."""

from dataclasses import dataclass, replace

import numpy as np
import shapely
from scipy import ndimage
from skimage import measure

from napari_aam.engine.errors import AamError

MOST_REGIONS = 20_000  # in one mask: an image mistaken for a mask has more, and would take minutes
_FEWEST_PIXELS = 9  # a region under 3 x 3 has no outline to speak of
_MOST_GREY = 0.3  # the share of a soft mask that may be neither object nor background; a photo has more
_SPECK = 0.04  # of the area of the largest region with the same label: less is a stray brush mark
_PINHOLE = 0.005  # of the area of the outermost region around it: less is a gap in the painting


@dataclass(frozen=True, eq=False)
class Region:
    """A connected patch of one label. A hole's label is 0. `area` includes all that the outline encloses."""

    outline: np.ndarray
    label: int
    area: float
    nested: bool = False


def trace_objects(mask: np.ndarray) -> list[list[Region]]:
    """For each outermost region: itself, then the regions and holes within it, largest first."""
    labels = _as_labels(mask)
    windows = ndimage.find_objects((labels != 0).view(np.uint8))
    if not windows:
        return []
    corner = np.array([side.start - 1 for side in windows[0]])
    labels = np.pad(labels[windows[0]], 1)  # also closes the outlines of objects at the image's border
    solids = _regions(labels, measure.label(labels, connectivity=2), corner)
    gaps = ndimage.label(labels == 0)[0]
    gaps[gaps == gaps[0, 0]] = 0
    regions = sorted(solids + _regions(labels, gaps, corner), key=lambda region: -region.area)
    if not regions:
        return []

    polygons = [shapely.Polygon(region.outline) for region in regions]
    around, within = shapely.STRtree(shapely.point_on_surface(polygons)).query(polygons, predicate="contains")
    outermost = np.arange(len(regions))
    np.minimum.at(outermost, within, around)
    objects: dict[int, list[Region]] = {}
    for region, root in zip(regions, outermost.tolist(), strict=True):
        if regions[root].label and region.area >= _PINHOLE * regions[root].area:
            objects.setdefault(root, []).append(replace(region, nested=region is not regions[root]))
    return sorted(objects.values(), key=lambda parts: (parts[0].label, *parts[0].outline.min(axis=0)))


def _as_labels(mask: np.ndarray) -> np.ndarray:
    """Whole numbers, with 0 for the background."""
    mask = np.asarray(mask)
    if mask.ndim == 3 and mask.shape[2] <= 4:
        mask = mask[..., :3] if mask.shape[2] >= 3 else mask[..., :1]
    elif mask.ndim == 2:
        mask = mask[..., None]
    if mask.ndim != 3 or mask.shape[2] > 3 or not mask.size:
        raise AamError(f"It must be one 2D image, but its array has shape {mask.shape}.")
    if mask.dtype.kind == "f":
        mask = np.nan_to_num(mask, posinf=0, neginf=0)
    labels = mask[..., 0]
    if (mask != mask[..., :1]).any():
        labels = np.einsum("rck,k->rc", mask, [65536, 256, 1])
    if _has_soft_edges(labels):
        labels = _thresholded(mask.max(axis=2))
    rim = np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])
    # Some programs draw black on white, and some number the background 1.
    values, counts = np.unique(rim, return_counts=True)
    background = values[counts.argmax()] if counts.max() > 0.9 * len(rim) or labels.all() else 0
    if labels.dtype.kind == "b":
        return (labels != background).view(np.uint8)
    if labels.dtype.kind == "f" and (labels % 1).any():
        return np.where(labels == background, 0, np.searchsorted(np.unique(labels), labels) + 1)
    if background:
        labels = np.where(labels == background, 0, np.where(labels == 0, background, labels))
    return labels.astype(np.int64) if labels.dtype.kind == "f" else labels


def _thresholded(grey: np.ndarray) -> np.ndarray:
    low, span = float(grey.min()), float(grey.max()) - float(grey.min())
    if np.mean((grey > low + 0.05 * span) & (grey < low + 0.9 * span)) > _MOST_GREY:
        raise AamError("It has the grey levels of an image, not a mask. Are the two folders swapped?")
    return grey > low + span / 2


def _has_soft_edges(labels: np.ndarray) -> bool:
    """Whether most values never fill a patch, as in a probability map or a resized or JPEG-saved mask."""
    changes = labels[:, 1:] != labels[:, :-1]
    values = np.union1d(labels[:, 1:][changes], labels[:, :-1][changes])
    if len(values) <= 2:
        return False
    level = ~(changes[:, 1:] | changes[:, :-1])
    middle = labels[:, 1:-1]
    flat = level[1:-1] & level[2:] & level[:-2] & (middle[1:-1] == middle[2:]) & (middle[1:-1] == middle[:-2])
    first_in_run = flat[:, 1:] & ~flat[:, :-1]
    return len(np.unique(middle[1:-1, 1:][first_in_run])) < len(values) / 2


def _regions(labels: np.ndarray, patches: np.ndarray, corner: np.ndarray) -> list[Region]:
    sizes = np.bincount(patches.ravel())
    kept = np.flatnonzero(sizes[1:] >= _FEWEST_PIXELS) + 1
    if len(kept) > MOST_REGIONS:
        raise AamError(
            f"It has {len(kept)} regions; the limit is {MOST_REGIONS}. Is it an image, not a mask?"
        )
    label_of = np.zeros(len(sizes), labels.dtype)
    label_of[patches] = labels
    largest: dict[int, int] = {}
    for patch in kept:
        largest[label_of[patch]] = max(largest.get(label_of[patch], 0), sizes[patch])

    regions, windows = [], ndimage.find_objects(patches)
    for patch in kept:
        label, window = int(label_of[patch]), windows[patch - 1]
        if not label or sizes[patch] >= _SPECK * largest[label]:
            outline = _outline(patches[window] == patch, diagonals=bool(label))
            outline += corner + [side.start for side in window]
            regions.append(Region(outline, label, shapely.Polygon(outline).area))
    return regions


def _outline(inside: np.ndarray, diagonals: bool) -> np.ndarray:
    """The outer edge of one patch, with its staircase of pixels smoothed away."""
    contours = measure.find_contours(np.pad(inside, 1), 0.5, fully_connected="high" if diagonals else "low")
    outer = min(contours, key=lambda contour: contour[:, 0].min())
    return ndimage.gaussian_filter1d(outer[:-1] - 1, 1.0, axis=0, mode="wrap")
