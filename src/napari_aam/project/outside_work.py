"""Reads someone else's work on a project's images: another project, or annotation files."""

from dataclasses import dataclass, field
from pathlib import Path
from unicodedata import normalize

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.geometry.template import Template
from napari_aam.engine.progress import Progress
from napari_aam.io.files import PROJECT_FILE, about, first_few, summary
from napari_aam.project import encoding, importing
from napari_aam.project.document import Project
from napari_aam.project.encoding import StoredByKey
from napari_aam.project.entry import Entry, Key
from napari_aam.project.importing import Import
from napari_aam.project.outside_settings import OutsideSettings
from napari_aam.project.project_file import is_project_file, read_records
from napari_aam.project.ratings import stored_ratings


@dataclass(frozen=True)
class OutsideWork:
    """The entries that were `found`. Another project may also have an edited `template`, and `ratings` that
    it merged itself. If it began as a copy of ours, the entries that nobody changed there are `copied`.
    Its `settings` know the images' pixel sizes and groups.
    """

    found: Import
    template: Template | None = None
    ratings: dict[tuple[str, Key], Entry] = field(default_factory=dict)
    copied: frozenset[Key] = frozenset()
    settings: OutsideSettings | None = None


def read_work(
    project: Project, source: Path, progress: Progress, reference: Shape | None = None
) -> OutsideWork:
    """The shapes follow the project's reference shape, or `reference` if it has none."""
    refuse_volumes(project)
    file = source / PROJECT_FILE if (source / PROJECT_FILE).is_file() else source
    with about(file):
        file.stat()
        records = read_records(file) if is_project_file(file) else None
    if records is None:
        work = OutsideWork(importing.read_annotations(project, file.resolve(), None, progress, reference))
    else:
        work = _of_project(project, file, records, progress, reference)
    if not work.found.entries:
        nothing = f"{source} has no work on the images of {project.images.title}."
        raise AamError(summary([nothing, *work.found.problems]))
    return work


def refuse_volumes(project: Project) -> None:
    if project.images.are_volumes:
        raise AamError(
            "Raters are merged and compared on planes, not on volumes. Import the colleague's export."
        )


def _of_project(
    project: Project, file: Path, records: StoredByKey, progress: Progress, reference: Shape | None
) -> OutsideWork:
    project.images.count_planes(progress)
    start = _subfolder_of(project, file)

    spelling = {normalize("NFC", name): name for name in project.images.planes}

    def ours(key: Key) -> Key:
        """macOS may store the accents of a file name in another way."""
        name = start + key.image
        return Key(
            name if name in project.images.planes else spelling.get(normalize("NFC", name), name), key.plane
        )

    def is_here(key: Key) -> bool:
        return key.plane < project.images.planes.get(key.image, 0)

    try:
        stored = records.get("template", {}).get("value")
        template = Template.model_validate(stored) if stored else None
        keys = [key for key, one in records.items() if isinstance(key, Key) and one["status"] != "empty"]
        keys.sort(key=lambda key: records[key].get("accepted", "~"))  # the first one is the reference
        entries = {ours(key): encoding.decode(records[key], template) for key in keys}
        ratings = {
            (name, ours(key)): encoding.decode(one, template) for name, key, one in stored_ratings(records)
        }
    except encoding.DAMAGE as error:
        raise AamError(f"{file} is damaged ({error}), so nothing was taken from it.") from None
    found = importing.prepared(
        project, {key: one for key, one in entries.items() if is_here(key)}, progress, reference
    )
    if absent := [str(key) for key, one in entries.items() if one.is_users_work and not is_here(key)]:
        found.problems.append(
            f"Left out, since {project.images.title} lacks their images: {first_few(absent)}."
        )
    if template and project.template and (new := _parts_lacking(project.template, template)):
        found.problems.append(
            f"Left out, since your template lacks them: {first_few(new)}. Add them and merge again."
        )
    return OutsideWork(
        found,
        template,
        {(name, key): entry for (name, key), entry in ratings.items() if is_here(key)},
        frozenset(ours(key) for key in keys if project.has_seen(ours(key), records[key])),
        OutsideSettings(
            file,
            lambda name: records.get(name, {}).get("value"),
            _shared_images(project, file, start, {key.image: ours(key).image for key in keys}, found),
        ),
    )


def _shared_images(
    project: Project, file: Path, start: str, worked_on: dict[str, str], found: Import
) -> dict[str, str]:
    """Our name for each image that they have too, unless their copy differs from ours."""
    ours = {name.removeprefix(start): name for name in project.images.planes if name.startswith(start)}
    names = {name: own for name, own in ours.items() if (file.parent / name).exists()} | worked_on
    differing = {key.image for key, entry in found.entries.items() if entry.status == "held"}
    return {name: own for name, own in names.items() if own in project.images.planes and own not in differing}


def _subfolder_of(project: Project, file: Path) -> str:
    """What the names of a project's images start with, if it is that of a subfolder, as in "control/"."""
    folder, place = project.images.folder, file.resolve().parent
    start = f"{place.relative_to(folder).as_posix()}/" if folder and place.is_relative_to(folder) else ""
    return start if any(name.startswith(start) for name in project.images.planes) else ""


def _parts_lacking(ours: Template, theirs: Template) -> list[str]:
    return [
        label
        for id, label in theirs.labels.items()
        if id not in ours.labels and label not in ours.labels.values()
    ]
