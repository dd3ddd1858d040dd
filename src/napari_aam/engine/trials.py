"""Searches annotated images with a model, and scores each example against what was found."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from napari_aam.engine.correspondence.outlines import correspond, layout
from napari_aam.engine.example import Example
from napari_aam.engine.geometry import distances
from napari_aam.engine.search.fit import Fit
from napari_aam.engine.settings import SearchSettings
from napari_aam.engine.training_set import naming
from napari_aam.engine.volume.volume_errors import volume_errors
from napari_aam.engine.volume.volume_example import VolumeExample

_SLICES_COMPARED = 5  # of two volumes, to tell whether they are the same one


@dataclass(frozen=True, eq=False)
class Case:
    """One example against its fit. Distances are in pixels, or for volumes in world units.

    An object is `missed` if the search for all objects left it out. That is a failure, and its distances
    are those of a search that was told where it lies.
    """

    name: str
    point_to_curve: float
    point_to_point: float
    hausdorff: float
    dice: float
    intensity_deviation: float
    failed: bool
    fit: Fit | Any  # for volumes, a VolumeFit
    points: tuple[np.ndarray, np.ndarray] | None = None  # as found and as annotated; none for labels alone
    missed: bool = False


def score(example: Example, fit: Fit) -> Case:
    found, true = fit.shape, example.shape
    error = distances.point_to_curve(found, true)
    return Case(
        example.name,
        error,
        distances.point_to_point(found, true),
        distances.hausdorff(found, true),
        distances.dice(found.with_points(np.where(true.present[:, None], found.points, np.nan)), true),
        fit.intensity_deviation,
        not error <= distances.failure_limit(true),
        fit,
        (found.points, true.points),
    )


class Trials:
    """Examples to try models on. `images` has the indices of the examples on each image.

    If some image has several objects, every image is searched for all of its objects. With
    `free_outlines`, an annotation first gets its points where the fit has them.
    """

    def __init__(self, examples: Sequence[Any], search: SearchSettings, free_outlines: bool = False) -> None:
        self.examples, self._search, self._free_outlines = examples, search, free_outlines
        by_pixels: dict[bytes, list[int]] = {}
        for index, example in enumerate(examples):
            with naming(example):
                by_pixels.setdefault(_digest(example), []).append(index)
        self._has_many = any(
            _nearest(examples[first], [_centre(_points_of(examples[other]))]) is None
            for first, *others in by_pixels.values()
            for other in others
        )
        self.images = list(by_pixels.values()) if self._has_many else [[at] for at in range(len(examples))]
        self.cases: dict[int, Case] = {}
        self.unannotated: dict[str, list[Any]] = {}

    def run(self, model: Any, indices: Sequence[int]) -> None:
        """Add the cases of these examples of one image, and the fits there that are of no example."""
        first = self.examples[indices[0]]
        with naming(first):
            pixels = first.image if isinstance(first, Example) else first.volume
            if not self._has_many:
                self.cases[indices[0]] = self._case(model, first, model.search(pixels, settings=self._search))
                return
            fits = model.search_all(pixels, settings=self._search)
        centres = [_centre(fit.shape.points if isinstance(fit, Fit) else fit.points) for fit in fits]
        neighbours = next(own for own in self.images if indices[0] in own)
        nearest = {index: _nearest(self.examples[index], centres) for index in neighbours}
        for index in indices:
            with naming(example := self.examples[index]):
                if (at := nearest[index]) is not None:
                    self.cases[index] = self._case(model, example, fits[at])
                else:
                    fit = model.search(pixels, near=_centre(_points_of(example)), settings=self._search)
                    self.cases[index] = replace(self._case(model, example, fit), failed=True, missed=True)
        matched = set(nearest.values())
        others = [fit for at, fit in enumerate(fits) if at not in matched]
        self.unannotated[self.examples[neighbours[0]].name] = others

    def _case(self, model: Any, example: Example | VolumeExample, fit: Any) -> Case:
        if isinstance(example, VolumeExample):
            points = None if example.landmarks is None else (fit.landmarks, example.landmarks)
            return Case(example.name, fit=fit, points=points, **volume_errors(model, example, fit))
        if self._free_outlines or layout(example.shape) != layout(fit.shape):
            example = example.with_shape(correspond(fit.shape, example.shape))
        return score(example, fit)


def _digest(example: Example | VolumeExample) -> bytes:
    if isinstance(example, Example):
        return hashlib.sha256(np.ascontiguousarray(example.image).data).digest()
    volume = example.volume
    slices = np.linspace(0, volume.size[0] - 1, _SLICES_COMPARED + 2).astype(int)[1:-1]
    sample = np.concatenate([volume.data[(slice(at, at + 1), *volume.whole[1:])] for at in slices])
    return hashlib.sha256(volume.affine.tobytes() + sample.tobytes()).digest()


def _points_of(example: Example | VolumeExample) -> np.ndarray:
    if isinstance(example, Example):
        return example.shape.points
    if example.landmarks is not None:
        return example.landmarks
    grid = example.label_volume
    return grid.to_world(np.argwhere(np.asarray(grid.data[grid.whole])))


def _centre(points: np.ndarray) -> np.ndarray:
    return (np.nanmin(points, axis=0) + np.nanmax(points, axis=0)) / 2


def _nearest(example: Example | VolumeExample, centres: Sequence[np.ndarray]) -> int | None:
    """Which of the centres is nearest to the example's own, if any is within a third of its diagonal."""
    points = _points_of(example)
    apart = np.linalg.norm(np.reshape(centres, (-1, points.shape[1])) - _centre(points), axis=1)
    return int(apart.argmin()) if (apart < distances.diagonal(points) / 3).any() else None
