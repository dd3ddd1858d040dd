"""Gathers two raters' shapes of a project's images, or a model's and a person's, and compares them."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from napari_aam.batch.folder import OutputFolder
from napari_aam.batch.inputs import absolute
from napari_aam.batch.tables import table_csv
from napari_aam.engine.errors import AamError
from napari_aam.engine.example import Example
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.geometry.template import Template
from napari_aam.engine.progress import Progress, silent
from napari_aam.io.files import FileName, natural_key
from napari_aam.io.images.pixel_sizes import PixelSize
from napari_aam.measure.agreement import RatedPlane, agreement
from napari_aam.measure.agreement_report import Agreement
from napari_aam.project import colleagues, importing, learning
from napari_aam.project.colleagues import MODEL, raters
from napari_aam.project.conforming import conformed
from napari_aam.project.document import Project
from napari_aam.project.entry import Entry, Key, Specimen
from napari_aam.project.outside_work import read_work, refuse_volumes

if TYPE_CHECKING:
    from napari_aam.engine.model import Model


@dataclass(frozen=True)
class _Work:
    name: str
    shapes: dict[Key, list[Shape]]
    notes: list[str] = field(default_factory=list)


def compare(
    project: Project | FileName,
    first: FileName | None = None,
    second: "FileName | Model | None" = None,
    *,
    out: FileName | None = None,
    pixel_size: float | tuple[float, float] | None = None,
    unit: str = "mm",
    progress: Progress = silent,
) -> Agreement:
    """Compare two raters, or a model with a person, on the images that both have. Nothing is changed.

    Parameters
    ----------
    project : Project or path
        A project, or the folder of the images.
    first : str or path, optional
        A rater of the project, or a project file, annotation file or folder with someone's work.
        By default, whatever is accepted in the project or annotated beside the images.
    second : str, path or Model, optional
        The same, or a model or its file, which then searches the first rater's images. With "model",
        each image is searched by a model of the project's other images. By default, the other rater.
    out : path, optional
        A folder for three tables: by landmark, by measurement and by object.
    pixel_size : float or (float, float), optional
        A pixel's size, or its height and width. It replaces every image's own.
    unit : str
        The unit of `pixel_size`.
    progress : callable, optional
        Called with (done, total, activity). It may raise `Cancelled`.

    Returns
    -------
    Agreement
        Print it, or read its `parts` and `measurements`. Differences are second less first.

    Examples
    --------
    >>> report = aam.compare("scans", "Ana", "Ben", out="agreement")  # doctest: +SKIP
    >>> report.parts["whole object"].mean_distance, report.measurements["area"].icc  # doctest: +SKIP
    """
    project = project if isinstance(project, Project) else Project(project)
    refuse_volumes(project)
    project.check_images()
    if second is None:
        first, second = _the_two(project, first)
    one = _work_of(project, first, None, progress)
    reference = project.reference() or next((shapes[0] for shapes in one.shapes.values() if shapes), None)
    if reference is None:
        raise AamError(f"{one.name} has no accepted shape to compare. " + " ".join(one.notes))
    if not isinstance(second, str | os.PathLike):
        other = _searched(project, second, one, progress)
    elif second == MODEL and MODEL not in raters(project):
        other = _cross_validated(project, one, progress)
    elif os.fspath(second).lower().endswith(".aam"):
        from napari_aam.io.model.file import load_model  # numba is slow to import

        other = _searched(project, load_model(second), one, progress)
    else:
        other = _work_of(project, second, reference, progress)

    planes, unfit = [], []
    for key in sorted(one.shapes.keys() & other.shapes, key=lambda key: (natural_key(key.image), key.plane)):
        image = project.images.info(key.image)
        image = image if pixel_size is None else PixelSize.of(pixel_size, unit).applied_to(image)
        try:
            both = [_following(work.shapes[key], reference) for work in (one, other)]
        except AamError as error:
            unfit.append(f"{key} is left out: {error}")
        else:
            planes.append(RatedPlane(key.image, image, key.plane, *both))
    names = (one.name, other.name) if one.name != other.name else (f"{one.name} 1", f"{other.name} 2")
    report = agreement(planes, names, progress)
    report = replace(report, notes=[*one.notes, *other.notes, *unfit, *report.notes])
    if out is not None:
        save_agreement(report, out)
    return report


def save_agreement(report: Agreement, out: FileName) -> list[Path]:
    """Write its three tables. As with results, a file that someone has changed is not replaced."""
    folder = OutputFolder(absolute(out), "compare", [])
    folder.journal.open()
    try:
        return [
            folder.write_numbered(stem, ".csv", table_csv(rows)) for stem, rows in report.tables().items()
        ]
    finally:
        folder.journal.close()


def _the_two(project: Project, first: FileName | None) -> tuple[FileName | None, FileName]:
    """The two raters to compare, when the user named one or none."""
    known = raters(project)
    others = [name for name in known if name != first]
    if first is None and len(known) == 2:
        return known[0], known[1]
    if first is not None:
        return (first, others[0]) if first in known and len(others) == 1 else (None, first)
    raise AamError(
        f'Name the two to compare: raters ({", ".join(known) or "none yet"}), folders, or "model".'
    )


def _work_of(project: Project, who: FileName | None, reference: Shape | None, progress: Progress) -> _Work:
    if who is None:
        entries = importing.read_beside(project, progress).entries if project.images.folder else {}
        entries |= {key: project[key] for key in project.having("accepted", "held")}
        names = {entry.rater for entry in entries.values() if entry.status == "accepted"}
        return _accepted(names.pop() if len(names) == 1 and "" not in names else "accepted", entries)
    if who in raters(project):
        name = str(who)
        keys = (key for key in project.ratings.keys_of(name) if key.image in project.images.planes)
        entries = {key: rating.entry for key in keys if (rating := project.ratings.get(name, key))}
        entries = {
            key: replace(one, status="held") if project.checks.has_changed(key, one.pixels) else one
            for key, one in entries.items()
        }
        counting = (
            key for key in project.accepted() if (project.rater_of(key) or colleagues.UNNAMED) == name
        )
        return _accepted(name, entries | {key: project[key] for key in counting})
    if not os.path.exists(who):
        raise AamError(
            f"{who} is no file or folder, and none of the raters: {', '.join([*raters(project), MODEL])}."
        )
    outside = read_work(project, Path(who), progress, reference)
    found = outside.found
    if any(entry.is_users_work for entry in found.entries.values()):
        # Shapes that the second rater only inherited with a copy of the project are not her own work.
        own = {
            key: one for key, one in found.entries.items() if reference is None or key not in outside.copied
        }
        work = _accepted(colleagues.name_of(Path(who)), own)
    else:  # the results of a search
        work = _Work(colleagues.name_of(Path(who)), {key: one.shapes for key, one in found.entries.items()})
    return replace(work, notes=work.notes + found.problems)


def _accepted(name: str, entries: dict[Key, Entry]) -> _Work:
    shapes = {key: entry.shapes for key, entry in entries.items() if entry.status == "accepted"}
    others = len(entries) - len(shapes)
    return _Work(
        name, shapes, [f"Images of {name} that are not accepted, and left out: {others}."] * bool(others)
    )


def _searched(project: Project, model: "Model", person: _Work, progress: Progress) -> _Work:
    """What a model finds on the person's images."""
    settings, found = project.search_settings, {}
    for done, (key, shapes) in enumerate(person.shapes.items()):
        progress(done, len(person.shapes), "Searching")
        pixels = project.images.read(key)
        fits = (
            [model.search(pixels, settings=settings)]
            if len(shapes) == 1
            else model.search_all(pixels, settings=settings)
        )
        found[key] = [fit.shape for fit in fits]
    return _Work(MODEL, found)


def _cross_validated(project: Project, person: _Work, progress: Progress) -> _Work:
    """The shapes that cross-validation finds, on the project's accepted shapes or else the person's."""
    from napari_aam.engine.evaluation import cross_validate  # numba is slow to import

    if project.accepted():
        shapes, (examples, weight_mask) = learning.accepted_shapes(project), learning.training_data(project)
    else:
        shapes = {
            f"{key} #{at}": (key, one) for key, own in person.shapes.items() for at, one in enumerate(own, 1)
        }
        examples = [
            Example(name, partial(project.images.read, key), one) for name, (key, one) in shapes.items()
        ]
        weight_mask = None
    settings, search = project.train_settings, project.search_settings
    report = cross_validate(
        examples, settings=settings, search=search, weight_mask=weight_mask, progress=progress
    )
    if len({shapes[case.name][0] for case in report.cases}) < 2:
        raise AamError("The model needs a second accepted image: one to learn from and one to try.")
    found: dict[Key, list[Shape]] = {key: [] for key, _ in shapes.values()}
    for case in report.cases:
        fits = [*[case.fit] * (not case.missed), *report.unannotated.get(case.name, ())]
        found[shapes[case.name][0]] += [fit.shape for fit in fits]
    return _Work(MODEL, found)


def _following(shapes: Iterable[Shape], reference: Shape) -> list[Shape]:
    specimens = conformed([Specimen(shape) for shape in shapes], reference)
    return [Template.of(reference).shape(specimen.shape.points) for specimen in specimens]
