"""The work on one plane, the same in a thread, a child process and on a cluster."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from napari_aam.batch.inputs import Source
from napari_aam.batch.volume_results import search_volume
from napari_aam.engine.errors import AamError, Cancelled
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.settings import SearchSettings
from napari_aam.engine.volume.volume_shape import VolumeShape
from napari_aam.io.provenance.fingerprint import fingerprint
from napari_aam.measure.sizes import Row, measure

if TYPE_CHECKING:
    from napari_aam.engine.model import Model
    from napari_aam.engine.volume.volume_model import VolumeModel


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The objects on one plane, each with its row of the table, or else an `error`.

    `source` is the image's file, or the name given to pixels in memory. `size` is (rows, columns).
    Each shape has its origin. Shapes that were given, not found, have no `fits`.
    In a volume, `plane` is the time point, and the objects are `volume_shapes`.
    """

    source: Path | str
    plane: int = 0
    size: tuple[int, int] | None = None
    shapes: tuple[Shape, ...] = ()
    rows: tuple[Row, ...] = ()
    fits: tuple[Any, ...] = ()  # each a Fit or a VolumeFit
    error: str = ""
    volume_shapes: tuple[VolumeShape, ...] = ()

    def __repr__(self) -> str:
        found = self.error or list(self.fits or self.shapes or self.volume_shapes)
        return f"Result({str(self.source)!r}, plane {self.plane}, {found})"


@dataclass(frozen=True, eq=False)
class Task:
    """One plane of one image."""

    source: Source
    plane: int

    def failed(self, error: Exception | str) -> Result:
        """An error result. Its message does not repeat the file's name, which the table has anyway."""
        if isinstance(error, Cancelled):
            raise error
        text = str(error) if isinstance(error, AamError | str) else f"{type(error).__name__}: {error}"
        return Result(
            self.file_or_name, self.plane, error=" ".join(text.removeprefix(f"{self.file_or_name}: ").split())
        )

    @property
    def file_or_name(self) -> Path | str:
        return self.source.file or self.source.name

    @property
    def title(self) -> str:
        return self.source.name + f" [{self.plane}]" * (self.source.stack.planes > 1)

    def portable(self) -> "Task":
        """The task with pixels in place of a function that reads them, which may only work here."""
        if self.source.file or self.source.is_volume:
            return self
        return replace(self, source=replace(self.source, image=self.source.image.holding(self.plane)))


@dataclass(frozen=True, eq=False)
class SearchJob:
    """A model and how to search with it, which is sent once to each worker."""

    model: "Model | VolumeModel"
    settings: SearchSettings
    all_objects: bool

    @cached_property
    def fingerprint(self) -> str:
        """A hash of everything that a result depends on, other than the image."""
        parts = (
            version("napari-aam"),
            self.model.fingerprint,
            self.settings.model_dump_json(),
            self.all_objects,
        )
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]

    def run(self, task: Task) -> Result:
        try:
            if task.source.is_volume:
                return self._search_volume(task, cast("VolumeModel", self.model))
            return self._search_plane(task, cast("Model", self.model))
        except Exception as error:  # whatever one image does, the others must finish
            return task.failed(error)

    def _search_volume(self, task: Task, model: "VolumeModel") -> Result:
        shapes, rows, fits = search_volume(
            model, task.source.image, task.plane, self.settings, self.all_objects
        )
        return Result(task.file_or_name, task.plane, rows=rows, fits=fits, volume_shapes=shapes)

    def _search_plane(self, task: Task, model: "Model") -> Result:
        image = task.source.image.part_at(task.plane)
        pixels = image.read_channels(task.plane)
        if self.all_objects:
            fits = model.search_all(pixels, settings=self.settings)
        else:
            fits = [model.search(pixels, settings=self.settings)]
        values = pixels if image.inverted_about is None else image.read_values(task.plane)
        rows = tuple(
            {
                "confidence": float(fit.confidence),
                "needs_review": bool(fit.needs_review),
                "reasons": " ".join(fit.reasons),
                "uncertainty": float(fit.uncertainty.mean()),
                "radius90": float(fit.radius90.mean()),
                **measure(fit.shape, values, image, model, fit.pose),
            }
            for fit in fits
        )
        seen = fingerprint(image, task.plane, values)
        shapes = tuple(fit.shape.with_origin(replace(fit.shape.origin, pixels=seen)) for fit in fits)
        light = tuple(replace(fit, candidates=()) for fit in fits)
        return Result(task.file_or_name, task.plane, pixels.shape[:2], shapes, rows, light)
