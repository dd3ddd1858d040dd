"""The output folder of a batch of volumes. A task's `plane` is a time point."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from napari_aam.batch import morphometrics, volume_files
from napari_aam.batch.inputs import Source
from napari_aam.batch.job import Result, Task
from napari_aam.batch.output import Extras, Output
from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.io.annotations.volumes.landmark_files import LANDMARK_FORMATS, encode_sets, landmark_format
from napari_aam.io.annotations.volumes.landmark_set import LandmarkSet
from napari_aam.io.files import FileName
from napari_aam.io.images.volume_images import volume_of
from napari_aam.io.images.volumes import label_suffix
from napari_aam.io.meshes import MESH_FORMATS, mesh_format
from napari_aam.io.provenance.ledger import Role
from napari_aam.measure.series import SeriesSteps
from napari_aam.measure.study import Study

if TYPE_CHECKING:
    from napari_aam.engine.volume.volume_model import VolumeModel

_DEFAULT_FOR_PLANES = "asf"  # it holds no third coordinate, and stands for Slicer's markups here


class VolumeOutput(Output):
    """With a `format`, an object's labels and landmarks are both written. Meshes need the `model`."""

    def __init__(
        self,
        out: FileName,
        author: str,
        sources: Sequence[Source],
        format: str | None,
        extras: Extras,
        model: "VolumeModel | None",
        meshes: str | None,
    ) -> None:
        self._landmarks = (
            landmark_format("markups" if format == _DEFAULT_FOR_PLANES else format) if format else None
        )
        self._model, self._meshes = model, meshes and mesh_format(meshes)
        is_tps = self._landmarks is LANDMARK_FORMATS["tps"]
        extras = replace(
            extras, labels=extras.labels or bool(format), morphometrics=extras.morphometrics or is_tps
        )
        super().__init__(out, author, sources, None, extras)

    def write_image(self, source: Source) -> None:
        image, folder = self._images[source], self._folder
        results = {result.plane: result.volume_shapes for _, result in self._results([source])}
        times = [results.get(time, ()) for time in range(source.stack.planes)]
        sets = [
            LandmarkSet(shape.landmarks, shape.names, source.image.name, source.stem, "", time, shape.origin)
            for time, shapes in enumerate(times)
            for shape in shapes
            if shape.present.any()
        ]
        try:
            image.digest = image.digest or source.digest()
            stem = folder.stem_for(source, image.digest, *self._names_of(source))
            files = list(volume_files.label_volume_files(stem, source.image, times)) * self._extras.labels
            if self._landmarks:
                data, marks = encode_sets(sets, self._landmarks) if sets else (b"", [])
                files.append((stem + self._landmarks.suffix, data, marks))
        except AamError as error:
            image.error = Task(source, 0).failed(error).error
            return
        for name, data, marks in files:
            role: Role = "labels" if "/" in name else "shapes"
            if not data:
                folder.remove(name)
            elif folder.write(name, data, role, marks, place=source.place, image=image.digest):
                image.annotation = image.annotation or name
        self._write_meshes(stem, times)

    def _names_of(self, source: Source) -> list[str]:
        labels = [f"labels/{{}}{label_suffix(source.image)}"] * self._extras.labels
        return labels + (["{}" + self._landmarks.suffix] if self._landmarks else [])

    def _write_meshes(self, stem: str, times: volume_files.ByTime) -> None:
        """An earlier run's meshes are brought up to date, or they would be taken for this run's."""
        ours = re.compile(rf"meshes/{re.escape(stem)}(\.time\d+)?(\.object\d+)?\.label\d+\.(\w+)")
        earlier = {name for name in self._folder.names_in(f"meshes/{stem}.") if ours.fullmatch(name)}
        for format in MESH_FORMATS:
            if self._model and (format == self._meshes or any(name.endswith(format) for name in earlier)):
                for name, data in volume_files.mesh_files(stem, times, self._model, format):
                    self._folder.write(name, data, "report")
                    earlier.discard(name)
        for name in earlier:
            self._folder.remove(name)

    def _key(self, task: Task, job: str) -> str:
        key, image = super()._key(task, job), task.source.image
        return key and f"{key} {image.axes} {image.affine}"

    def _write_series(self, steps: SeriesSteps) -> None:
        """results.csv has each time point's volume already."""

    def _write_study(self, study: Study) -> None:
        both = zip(study.specimens, study.points_in_one_unit(), strict=True)
        sets = [LandmarkSet(points[:, ::-1], image=one.image, label=one.id) for one, points in both]
        files = {"specimens.tps": encode_sets(sets, LANDMARK_FORMATS["tps"])[0]} if sets else {}
        morphometrics.write_study(self._folder, study, files, self._extras.procrustes)

    def _pictures(self, task: Task, result: Result) -> Iterator[tuple[np.ndarray, Shape | None]]:
        volume = volume_of(task.source.image, task.plane)
        return (volume_files.picture_of(volume, shape) for shape in result.volume_shapes or [None])


def open_output(
    out: FileName,
    author: str,
    sources: Sequence[Source],
    format: str | None,
    extras: Extras,
    model: Any,
    meshes: str | None,
) -> Output:
    """The kind of output that the sources need."""
    if meshes and not (sources[0].is_volume and model and model.label_values):
        raise AamError("Meshes need volumes with labels. Leave the meshes out.")
    if sources[0].is_volume:
        return VolumeOutput(out, author, sources, format, extras, model, meshes)
    return Output(out, author, sources, format, extras)
