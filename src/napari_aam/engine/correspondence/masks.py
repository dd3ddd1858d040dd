"""Turns binary or label images into corresponding landmarks."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import shapely
from scipy.optimize import linear_sum_assignment

from napari_aam.engine.correspondence.matching import match
from napari_aam.engine.correspondence.outlines import resample_alike
from napari_aam.engine.correspondence.regions import Region, trace_objects
from napari_aam.engine.correspondence.turning import Reader
from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.pose import as_complex
from napari_aam.engine.geometry.shape import Path, Shape

Object = list[Region]

_MOST_PARTS = 8  # separate regions in a mask: more are taken to be many objects, such as cells
_MOST_PATHS = 16  # in one object, the largest first: matching takes time with their number squared
_DEBRIS = 1 / 6  # of a typical object's area: smaller regions are dirt, not specimens
_NESTED = 0.7  # of a part's outline, lying within a larger part
_CUT = 0.1  # of an outline: with more of it along the image's border, the object is cut off


def shapes_from_masks(
    masks: Iterable[np.ndarray | Mapping[int, np.ndarray]],
    names: Sequence[str] = (),
    images: Sequence[Reader] = (),
) -> list[list[Shape]]:
    """For each mask its objects, all in correspondence. An empty mask has none.

    Regions within another become its inner paths. Separate regions are instances of one object,
    unless the masks agree on a few that look different, which are then the parts of one. Specks are
    dropped, and so are holes that most objects lack; a path that most have is missing where it is not.
    A mapping holds a mask for each part of one object, by its label. These may overlap.
    Masks are read one at a time. `names` are for messages. `images` read each mask's image, to settle
    turns that the outlines leave open.
    """
    scenes: list[list[Object]] = []
    sizes = []
    for index, mask in enumerate(masks):
        try:
            scenes.append(_trace_parts(mask) if isinstance(mask, Mapping) else trace_objects(mask))
            sizes.append(np.shape(next(iter(mask.values())) if isinstance(mask, Mapping) else mask)[:2])
        except AamError as error:
            raise AamError(f"Cannot use the mask {names[index] if names else index + 1}. {error}") from None
    if not any(scenes):
        return [[] for _ in scenes]
    if are_parts([scene for scene in scenes if scene]):
        scenes = [[[region for part in scene for region in part]] if scene else [] for scene in scenes]
    else:
        scenes = list(map(_whole_ones, _without_debris(scenes), sizes))

    objects = [regions[: 2 * _MOST_PATHS] for scene in scenes for regions in scene]
    count = min(sorted(map(len, objects))[len(objects) // 2], _MOST_PATHS)
    typical = [regions[:count] for regions in objects if len(regions) == count] or [
        regions[:count] for regions in objects if len(regions) > count
    ]
    labels, votes = Counter(_labels(regions) for regions in typical).most_common(1)[0]
    named = len(set(labels) - {0}) > 1 and votes > len(typical) / 2
    outlines, typical_outlines = (
        [_shape(regions, named) for regions in group] for group in (objects, typical)
    )
    readers = [image for image, scene in zip(images, scenes, strict=False) for _ in scene]
    shapes = iter(resample_alike(outlines, typical_outlines, readers))
    return [[next(shapes) for _ in scene] for scene in scenes]


def _trace_parts(masks: Mapping[int, np.ndarray]) -> list[Object]:
    regions = [
        replace(region, label=label if region.label else 0)
        for label, mask in masks.items()
        for part in trace_objects(mask)
        for region in part
    ]
    regions = sorted(regions, key=lambda region: -region.area)[: 2 * _MOST_PATHS]
    polygons = [shapely.Polygon(region.outline) for region in regions]
    for at, region in enumerate(regions):
        inside = (shapely.contains_xy(larger, *region.outline.T).mean() for larger in polygons[:at])
        regions[at] = replace(region, nested=region.nested or max(inside, default=0) > _NESTED)
    return [regions] if regions else []


def _labels(regions: Object) -> tuple[int, ...]:
    return tuple(sorted(region.label for region in regions))


def _shape(regions: Object, named: bool = False) -> Shape:
    ends = np.cumsum([len(region.outline) for region in regions])
    paths = [
        Path(
            tuple(range(end - len(region.outline), end)),
            outer=not region.nested,
            hole=not region.label,
            name=f"label {region.label}" if named and region.label else "",
        )
        for region, end in zip(regions, ends, strict=True)
    ]
    return Shape(np.vstack([region.outline for region in regions]), tuple(paths))


def _without_debris(scenes: list[list[Object]]) -> list[list[Object]]:
    largest = [max((regions[0].area for regions in scene), default=0) for scene in scenes]
    areas = np.sort([regions[0].area for scene in scenes for regions in scene])
    typical = areas[np.searchsorted(np.cumsum(areas), areas.sum() / 2)]
    return [
        [regions for regions in scene if regions[0].area >= _DEBRIS * min(typical, most)]
        for scene, most in zip(scenes, largest, strict=True)
    ]


def _whole_ones(scene: list[Object], size: tuple[int, ...]) -> list[Object]:
    """Objects cut by the border would teach straight edges, so they are used only if there is no other."""

    def is_whole(outline: np.ndarray) -> bool:
        return bool(((outline < 0) | (outline > np.subtract(size, 1))).any(axis=1).mean() < _CUT)

    return [regions for regions in scene if is_whole(regions[0].outline)] or scene


def are_parts(scenes: list[list[Object]]) -> bool:
    """Whether most masks hold the same few regions, arranged alike, that differ from one another."""
    count, votes = Counter(map(len, scenes)).most_common(1)[0]
    if not 2 <= count <= _MOST_PARTS or votes <= len(scenes) / 2:
        return False
    first, *others = [[part[0] for part in scene] for scene in scenes if len(scene) == count][:6]
    between = np.median([_difference(a, b) for scene in [first, *others] for a, b in combinations(scene, 2)])
    if not others:
        return bool(between > 0.2 and len({part.label for part in first}) == count)
    within, displacements = [], []
    for scene in others:
        apart = np.abs(_arrangement(first)[:, None] - _arrangement(scene))
        pairs = linear_sum_assignment(apart)
        displacements.append(apart[pairs].mean())
        within += [_difference(first[a], scene[b]) for a, b in zip(*pairs, strict=True)]
    labelled_alike = (
        len({_labels(scene) for scene in [first, *others]}) == 1 and len(set(_labels(first))) == count
    )
    if labelled_alike:  # the labels tell which part is which, however the specimen lies
        within = [_difference(a, b) for scene in others for a, b in zip(first, scene, strict=True)]
    return bool(
        (labelled_alike or np.median(displacements) < 0.4) and between > max(0.1, 1.4 * np.median(within))
    )


def _arrangement(parts: list[Region]) -> np.ndarray:
    centres = as_complex(np.array([part.outline.mean(axis=0) for part in parts]))
    return (centres - centres.mean()) / max(centres.std(), 1)


def _difference(first: Region, second: Region) -> float:
    """How much two regions differ in shape, size and side. It is 0 for copies, however turned."""
    found = match(_shape([first]), _shape([second]), {})
    return float(np.hypot(found.misfit, np.log(first.area / second.area) / 4) + 0.2 * found.mirrored)
