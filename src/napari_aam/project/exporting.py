"""Exports and measures shapes that exist already, in a project or in annotation files."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from napari_aam.batch.export import export
from napari_aam.batch.inputs import absolute
from napari_aam.batch.items import Item
from napari_aam.batch.output import Summary
from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.progress import Progress, silent
from napari_aam.io.annotations.consistency import make_consistent
from napari_aam.io.annotations.known_sizes import known_sizes
from napari_aam.io.annotations.origins import left_out_message
from napari_aam.io.annotations.pairing import pair_annotations
from napari_aam.io.annotations.pairs import Pair, PairingResult
from napari_aam.io.annotations.volumes.volume_pairing import VolumePairing, has_3d_landmarks, pair_volumes
from napari_aam.io.files import PROJECT_FILES, VOLUME_PROJECT_FILE, FileName, first_few, grouped, summary
from napari_aam.project import completeness, grouping, importing
from napari_aam.project.conforming import conformed
from napari_aam.project.document import Project
from napari_aam.project.entry import Entry, Key, Specimen
from napari_aam.project.images import for_batch
from napari_aam.project.measuring import series_steps
from napari_aam.project.volume_work import current_shapes, project_in

if TYPE_CHECKING:
    from napari_aam.engine.model import Model


def export_project(
    project: Project, out: FileName, model: Any = None, progress: Progress = silent, **options: Any
) -> Summary:
    """Write every image's shapes as they are now, each with its origin. `options` are those of `export`."""
    if model and not project.images.are_volumes:
        completeness.count_objects(project, model, progress)
    return _export(project, _items_of(project, {}, model), out, model, progress, options)


def measure_folder(
    folder: Project | FileName,
    out: FileName,
    model: Any = None,
    *,
    annotations: FileName | None = None,
    masks: FileName | None = None,
    y_up: bool = False,
    volumes: bool = False,
    separate: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Summary:
    """Write `results.csv` for the shapes of a project or of annotation files, without searching.

    Proposals are measured too. The column `status` tells them from a person's work.

    Parameters
    ----------
    folder : path or Project
        The images. If they have a project, its shapes are measured, and otherwise the files beside them.
    out : path
        The folder for the table.
    model : Model or path, optional
        Gives plain annotation files its measurements, and adds each object's pose.
    annotations : path, optional
        Measure this file or folder instead, such as results that someone has corrected.
    masks : path, optional
        Measure this folder of binary or label images instead.
    y_up : bool
        In tables and plain text, y counts from the image's bottom.
    volumes : bool
        Take each stack as one volume. A 3D model, 3D landmarks or a project of volumes imply it.
    separate : bool
        In a label volume, take each connected piece as an object of its own.
    progress : callable, optional
        Called with (done, total, activity). It may raise `Cancelled`.
    **options
        Those of `export`, such as `pixel_size`, `groups` or `labels`. By default only tables are written.

    Returns
    -------
    Summary
        The counts, the errors and the table's path.

    Examples
    --------
    >>> aam.measure_folder("scans", "measured", annotations="results")  # doctest: +SKIP
    """
    if isinstance(model, str | os.PathLike):
        from napari_aam.io.model.file import load_model  # numba is slow to import

        model = load_model(model)
    if isinstance(folder, str | os.PathLike) and (file := Path(folder)).is_file():
        folder, annotations = file.parent, annotations if file.name in PROJECT_FILES else file.name
        volumes |= file.name == VOLUME_PROJECT_FILE
    volumes |= bool(model and model.method == "volume")
    if isinstance(folder, Project):
        project = folder
    else:
        project = project_in(folder, volumes or (masks is None and has_3d_landmarks(folder, annotations)))
    has_shapes = project.having("proposed", "edited", "held", "accepted")
    if project.images.folder is None or (has_shapes and not (annotations or masks or y_up)):
        beside = importing.read_beside(project, progress) if project.images.folder else importing.Import()
        items, notes = _items_of(project, beside.entries, model), beside.problems
    elif project.images.are_volumes:
        found = pair_volumes(project.images.folder, masks, annotations, separate=separate, progress=progress)
        items, notes = _volume_items(project, found), found.problems
    else:
        pairing = pair_annotations(
            project.images.folder, masks, annotations=annotations, y_up=y_up, progress=progress
        )
        reference = model.mean_shape if model else project.reference()
        items, notes = _items_in_files(
            project.images.folder,
            pairing,
            reference,
            bool(options.get("procrustes") or options.get("groups") or project.setting(grouping.GROUPS)),
        )
    only_tables = {"format": None, "labels": False, "procrustes": False, "contact_sheet": False}
    outcome = _export(project, items, out, model, progress, only_tables | options)
    outcome.notes += notes
    return outcome


def _export(
    project: Project,
    items: list[Item],
    out: FileName,
    model: "Model | None",
    progress: Progress,
    options: dict[str, Any],
) -> Summary:
    steps = series_steps(project, options.get("frame_interval"), options.get("slice_spacing"))
    notes = []
    if options.get("groups") is None:
        try:
            given = _of_exported(grouping.given_groups(project), project, items) or None
            options = options | {
                "groups": grouping.group_table(project)[0] if options.get("group_by") else given
            }
        except AamError as error:  # a table that was moved must not hold up the export
            notes.append(f"The project's table of groups was not used. {error}")
    outcome = export(items, out, model, progress=progress, **options | vars(steps))
    outcome.notes += notes
    if held := [project.label(key) for key in project.having("held")]:
        outcome.notes.append(
            f"Replaced or turned since it was accepted, so marked as held: {first_few(held)}."
        )
    outcome.notes += filter(None, [completeness.describe(project)])
    return outcome


def _of_exported(groups: dict[str, str], project: Project, items: list[Item]) -> dict[str, str]:
    """The export may name its images without their subfolder, so namesakes in others are left out."""
    paths = {absolute(getattr(item.image, "path", item.image)) for item in items}  # type: ignore[arg-type]
    folder = project.images.folder or Path()
    return {name: group for name, group in groups.items() if absolute(folder / name) in paths}


def _items_of(project: Project, more: Mapping[Key, Entry], model: Any) -> list[Item]:
    """`more` are entries that the project has not taken in."""
    image = cache(partial(for_batch, project.images))
    project.images.count_planes()
    project.check_images()
    entries = (
        (key, more[key].with_origins() if key in more else project[key])
        for key in project.keys
        if key in more or project.status(key) != "empty"
    )
    return [
        Item(
            image(key.image),
            list(current_shapes(entry, model)) if project.images.are_volumes else entry.shapes,
            key.plane,
            status=entry.status,
            not_outlined=completeness.not_outlined(project, key),
            reasons=[one.reasons for one in entry.specimens],
            radius90=[one.radius90 if entry.status == "proposed" else None for one in entry.specimens],
        )
        for key, entry in entries
    ]


def _volume_items(project: Project, pairing: VolumePairing) -> list[Item]:
    if pairing.errors or not pairing.volumes:
        advice = "If the annotations or the volumes are in another folder, name both."
        nothing = [f"{project.images.folder}: no annotated volume was found. {advice}", *pairing.problems]
        raise AamError(summary(pairing.errors or nothing))
    return [
        Item(
            one.image,
            [replace(shape, template=project.template) for shape in one.shapes],
            one.time,
            status=one.shapes[0].origin.status * (len({shape.origin.status for shape in one.shapes}) == 1),
        )
        for one in pairing.volumes
    ]


def _items_in_files(
    folder: Path, pairing: PairingResult, reference: Shape | None, must_correspond: bool
) -> tuple[list[Item], list[str]]:
    """Free outlines are measured as they were drawn, unless something needs their points to correspond."""
    notes = pairing.problems + [left_out_message(pairing.left_out)] * bool(pairing.left_out)
    if pairing.errors:
        raise AamError(summary(pairing.errors))
    if not pairing.pairs:
        advice = "If the annotations or the images are in another folder, name both."
        raise AamError(summary([f"{folder}: no annotated image was found. {advice}", *notes]))
    pairs = pairing.pairs
    if reference or must_correspond or not any(one.freehand for pair in pairs for one in pair.records):
        try:
            pairs = make_consistent(pairs)
        except AamError as error:
            notes.append(f"The shapes are measured as they are, but their points do not correspond: {error}")
    sizes, items = known_sizes(folder), []
    for file, here in grouped(pairs, lambda pair: pair.image.path).items():
        stated = here[0].image.completed_by(here[0].records[0].image)  # such as by a TPS file's SCALE
        name = Path(os.path.relpath(file, folder)).as_posix()
        image = file if stated == here[0].image else sizes.applied_to(stated, name)
        for pair in here:
            statuses = {record.origin.status for record in pair.records}
            status = statuses.pop() if len(statuses) == 1 else ""
            items.append(Item(image, _following(pair, reference, notes), pair.plane, status=status))
    return items, notes


def _following(pair: Pair, reference: Shape | None, notes: list[str]) -> list[Shape]:
    """The shapes with their origins, and with the reference's points and measurements if they can be."""
    shapes = pair.shapes
    try:
        if reference is not None:
            shapes = [one.shape for one in conformed([Specimen(shape) for shape in shapes], reference)]
    except AamError as error:
        notes.append(f"{pair.file} is measured without the template: {error}")
    return [shape.with_origin(record.origin) for shape, record in zip(shapes, pair.records, strict=True)]
