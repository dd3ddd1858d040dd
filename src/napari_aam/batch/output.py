"""Takes results as they come, in any order, and turns them into the files of an output folder."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

import numpy as np

from napari_aam.batch import label_images, morphometrics, tables
from napari_aam.batch.corrections import corrected_results
from napari_aam.batch.folder import OutputFolder
from napari_aam.batch.inputs import Source, absolute
from napari_aam.batch.job import Result, SearchJob, Task
from napari_aam.batch.series_files import write_series
from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.progress import Progress
from napari_aam.io.annotations.formats.catalogue import Format, writable_format
from napari_aam.io.annotations.shape_record import ShapeRecord
from napari_aam.io.annotations.shapes import encode_marked
from napari_aam.io.files import FileName, counted, natural_key
from napari_aam.io.provenance.marks import Mark
from napari_aam.measure.series import SeriesSteps
from napari_aam.measure.study import Study, specimen_id


@dataclass(frozen=True)
class Extras:
    """The outputs beyond the annotations and the table."""

    labels: bool = False
    procrustes: bool = False
    contact_sheet: bool = False
    morphometrics: bool = False


@dataclass(repr=False)
class Summary:
    """`errors` holds (image, message) pairs. `notes` name files that were left alone.

    `results` are kept only when there is neither a folder nor an `on_result` to take them.
    `study` has the shape statistics of all results, unless only `on_result` took them.
    """

    planes: int = 0
    objects: int = 0
    needs_review: int = 0
    reused: int = 0
    errors: list[tuple[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    table: Path | None = None
    contact_sheets: list[Path] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    study: Study | None = None

    def count(self, task: Task, result: Result) -> None:
        self.planes += 1
        self.objects += len(result.rows)
        self.needs_review += sum(row["needs_review"] for row in result.rows)
        if result.error:
            self.errors.append((task.title, result.error))

    def __repr__(self) -> str:
        parts = [f"{counted(self.objects, 'object')} in {counted(self.planes, 'image')}"]
        counts = {
            "to review": self.needs_review,
            "failed": len(self.errors),
            "from an earlier run": self.reused,
        }
        parts += [f"{number} {what}" for what, number in counts.items() if number]
        return ", ".join(parts) + (f". Table: {self.table}" if self.table else "")


@dataclass
class _ImageOutput:
    """The journal's id for each plane of an image, and its annotation file or why it has none.

    `corrections` has the ids of what was read from an earlier result that a person has changed.
    """

    digest: str = ""
    result_ids: dict[int, int] = field(default_factory=dict)
    annotation: str = ""
    error: str = ""
    corrections: dict[int, int] = field(default_factory=dict)


class Output:
    def __init__(
        self, out: FileName, author: str, sources: Sequence[Source], format: str | None, extras: Extras
    ) -> None:
        self._format = writable_format(format) if format else None
        self._folder = folder = OutputFolder(absolute(out), author, sources)
        # Extras of an earlier run are brought up to date, or they would be taken for this run's.
        self._extras = Extras(
            extras.labels or folder.has_files("labels/"),
            extras.procrustes or folder.has_files("procrustes."),
            extras.contact_sheet or folder.has_files("contact-sheets/"),
            extras.morphometrics
            or (self._format is not None and self._format.suffix == ".tps")
            or folder.has_files(morphometrics.FOLDER + "/"),
        )
        folder.refuse_taken_names([name.format(one.stem) for one in sources for name in self._names_of(one)])
        self._images = {source: _ImageOutput() for source in sources}
        self._journal = folder.journal
        self._journal.open()

    def close(self) -> None:
        self._journal.close()

    def earlier(self, task: Task, job: SearchJob) -> Result | None:
        """A person's correction of the result, or what this job gave for the same file content, if any."""
        image = self._images[task.source]
        image.digest = image.digest or task.source.digest()
        if task.plane == 0 and not task.source.error:
            self._take_corrections(task.source, job)
        result_id = image.corrections.get(task.plane) or self._journal.find(self._key(task, job.fingerprint))
        if result_id is None:
            return None
        image.result_ids[task.plane] = result_id
        result = self._journal.load(result_id, task)
        return replace(result, rows=tuple(map(dict, result.rows)))  # `on_result` may change its rows

    def _take_corrections(self, source: Source, job: SearchJob) -> None:
        image, folder = self._images[source], self._folder
        if changed := list(filter(folder.is_changed, folder.results_of(source, image.digest))):
            try:
                results = corrected_results(folder, source, image.digest, changed, job.model)
            except AamError as error:
                image.error = (
                    f"The table has the model's shapes, since the corrected ones cannot be used: {error}"
                )
            else:
                image.corrections = {result.plane: self._journal.add("", result) for result in results}
                image.annotation = changed[0]
                folder.notes.append(f"{folder.path / changed[0]} was corrected, so the table measures that.")

    def add(self, task: Task, result: Result, job: str = "") -> None:
        result_ids = self._images[task.source].result_ids
        if task.plane not in result_ids:
            result_ids[task.plane] = self._journal.add(self._key(task, job), result)

    def is_complete(self, source: Source) -> bool:
        return len(self._images[source].result_ids) == source.stack.planes

    def write_image(self, source: Source) -> None:
        """The annotation and label files of one image, with all its planes."""
        folder = self._folder
        results = [result for _, result in self._results([source])]
        size = next((result.size for result in results if result.size), None)
        info = replace(source.image, size=source.image.size or size)
        stem = self._write_annotation(source, results, self._format) if self._format else source.stem

        if self._extras.labels and info.is_lazy:
            folder.notes.append(f"{source.name} is too large for a label image. Its outlines are written.")
        elif self._extras.labels:
            by_plane = {result.plane: result.shapes for result in results}
            planes = [by_plane.get(plane, ()) for plane in range(info.planes)]
            for name, data, marks in label_images.label_files(stem, info, planes, bool(size)):
                if not data:
                    folder.remove(name)
                elif not folder.write(name, data, "labels", marks):
                    self._images[source].error = (
                        f"{name} was changed, but the table measures the outlines. "
                        "To measure label images, run `napari-aam measure` with --masks."
                    )

    def _names_of(self, source: Source) -> list[str]:
        """The files that hold an image's shapes, with {} for its stem."""
        return ["{}" + self._format.suffix] if self._format else []

    def _write_annotation(self, source: Source, results: list[Result], format: Format) -> str:
        """Returns the stem that the image's files get."""
        image, folder = self._images[source], self._folder
        records = self._records(source, results)
        stem, data, marks = source.stem, b"", list[Mark]()
        try:
            image.digest = image.digest or source.digest()
            stem = folder.stem_for(source, image.digest, *self._names_of(source))
            if records:
                data, marks = encode_marked(folder.path / source.stem, records, format.name)
        except AamError as error:  # such as a format in millimetres for an image without a pixel size
            image.error = (
                Task(source, 0).failed(str(error).removeprefix(f"{folder.path / source.stem}: ")).error
            )
        name = stem + format.suffix
        if not data:
            folder.remove(name)
        elif name != image.annotation and folder.write(
            name, data, "shapes", marks, place=source.place, image=image.digest
        ):
            image.annotation = name
        return stem

    def finish(
        self,
        summary: Summary,
        steps: SeriesSteps,
        groups: Mapping[str, str],
        powers: Mapping[str, int],
        progress: Progress,
    ) -> None:
        """The files about the whole batch. `powers` are those of `Study`."""
        summary.study = study = morphometrics.study_among(self._results(), groups, powers)
        scored = study.table_rows()
        rows = (
            row
            for source, image in self._images.items()
            for _, result in self._results([source])
            for row in tables.rows_of(
                result, islice(scored, len(result.rows)), source, image.annotation, image.error
            )
        )
        summary.table = self._folder.write_numbered("results", ".csv", tables.results_csv(rows))
        self._write_series(steps)
        if self._extras.procrustes or self._extras.morphometrics:
            progress(0, 0, "Computing shape statistics")
            self._write_study(study)
        if self._extras.contact_sheet:
            from napari_aam.batch.contact_sheet import write_contact_sheets  # slow to import

            summary.contact_sheets = write_contact_sheets(
                self._folder,
                self._results(),
                self._pictures,
                lambda done: progress(done, summary.planes, "Drawing contact sheets"),
            )
        failed = dict(summary.errors)
        unwritten = ((source.name, image.error) for source, image in self._images.items() if image.error)
        summary.errors += [(name, error) for name, error in unwritten if name not in failed]
        summary.errors.sort(key=lambda item: natural_key(item[0]))
        summary.notes += self._folder.notes

    def _write_series(self, steps: SeriesSteps) -> None:
        write_series(self._folder, self._results(), steps)

    def _write_study(self, study: Study) -> None:
        records = [
            replace(record, image=replace(record.image, name=source.name))
            for source in self._images
            for record in self._records(source, [result for _, result in self._results([source])])
        ]
        files = morphometrics.geomorph_files(study, records, self._folder.notes)
        morphometrics.write_study(self._folder, study, files, self._extras.procrustes)

    def _pictures(self, task: Task, result: Result) -> Iterator[tuple[np.ndarray, Shape | None]]:
        """For the contact sheets: each object on its pixels, or the pixels alone."""
        pixels = task.source.image.read(task.plane)
        return ((pixels, shape) for shape in result.shapes or [None])

    def _key(self, task: Task, job: str) -> str:
        digest, info = self._images[task.source].digest, task.source.image.part_at(task.plane)
        return f"{job} {digest} {task.plane} {info.spacing} {info.unit}" if job and digest else ""

    def _results(self, sources: Sequence[Source] | None = None) -> Iterator[tuple[Task, Result]]:
        for source in sources or self._images:
            for plane, result_id in sorted(self._images[source].result_ids.items()):
                task = Task(source, plane)
                yield task, self._journal.load(result_id, task)

    def _records(self, source: Source, results: Sequence[Result]) -> list[ShapeRecord]:
        size = next((result.size for result in results if result.size), None)
        image = replace(source.image, size=source.image.size or size)
        return [
            ShapeRecord(
                shape,
                image.part_at(result.plane),
                result.plane if image.planes > 1 else None,
                "upright",
                label=specimen_id(source.name, image, result.plane, number, len(result.shapes)),
                origin=shape.origin,
            )
            for result in results
            for number, shape in enumerate(result.shapes, 1)
        ]
