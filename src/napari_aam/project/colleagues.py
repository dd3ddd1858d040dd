"""Merges a colleague's work into a project, and settles the images on which the two differ."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from napari_aam.engine.errors import AamError
from napari_aam.engine.progress import Progress, silent
from napari_aam.io.files import PROJECT_FILE, FileName, counted
from napari_aam.project import importing
from napari_aam.project.document import Project
from napari_aam.project.entry import Entry, Key
from napari_aam.project.outside_settings import merged_settings
from napari_aam.project.outside_work import read_work
from napari_aam.project.ratings import Rating
from napari_aam.project.template_changes import take_measurements

UNNAMED = "unnamed"  # stands for a rater who typed no name
MODEL = "model"  # as a rater: models that are trained on the project, each without the image it searches


@dataclass(frozen=True, repr=False)
class Merge:
    """The images that took the colleague's shapes, those in conflict, and what was left out."""

    taken: list[Key] = field(default_factory=list)
    conflicts: list[Key] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def __repr__(self) -> str:
        taken = f"Took in {counted(len(self.taken), 'image')}."
        return taken + f" On {len(self.conflicts)} both of you worked: both versions are kept." * bool(
            self.conflicts
        )


def merge(
    project: Project | FileName, other: FileName, rater: str = "", progress: Progress = silent
) -> Merge:
    """Merge a colleague's work into a project, as one step that can be undone.

    Images on which you have no work take the colleague's shapes, with their status and rater. Where you
    both worked, yours stay and the colleague's are kept beside them, to choose from and to compare.
    Their pixel sizes and groups are taken where you have none.

    Parameters
    ----------
    project : Project or path
        Your project, or the folder of your images.
    other : path
        The colleague's project file, a folder that has one, or a file or folder of annotations.
    rater : str, optional
        The name for shapes that carry none. By default it is the name of `other`.
    progress : callable, optional
        Called with (done, total, activity). It may raise `Cancelled`.

    Returns
    -------
    Merge
        The images `taken`, the `conflicts`, and the `problems` of whatever was left out.

    Examples
    --------
    >>> aam.merge("scans", "from-ben/aam-project.json", rater="Ben")  # doctest: +SKIP
    Took in 12 images. On 20 both of you worked: both versions are kept.
    """
    project = importing.opened(project, progress)
    work = read_work(project, Path(other), progress)
    outcome, entries = Merge(problems=work.found.problems), {}
    ratings = {
        (name, key): Rating(entry)
        for (name, key), entry in work.ratings.items()
        if not _is_known(project, key, entry)
    }
    for key, theirs in work.found.entries.items():
        ours = project[key]
        if not theirs.is_users_work:
            if ours.status == "empty":
                entries[key] = theirs
        elif key not in work.copied and not _is_known(project, key, theirs):
            name, is_same = (
                theirs.rater or rater.strip() or name_of(Path(other)),
                ours.has_shapes(theirs.shapes),
            )
            if ours.is_users_work and name == rater_of(ours) and not is_same:
                name = f"{name} ({name_of(Path(other))})"  # a second version by one rater, such as a repeat
            theirs = replace(theirs, rater=name)
            ratings[name, key] = Rating(theirs, ours.is_users_work and not is_same)
            if not ours.is_users_work or (is_same and ours.status == "edited"):
                entries[key] = theirs
            elif not is_same:
                outcome.conflicts.append(key)
    outcome.taken.extend(entries)
    template = None if project.template else work.template
    settings = merged_settings(project, work.settings, outcome.problems) if work.settings else {}
    project.put(entries, template=template, settings=settings | project.ratings.changed(ratings))
    importing.remember_sizes(project, work.found)
    if work.template:
        take_measurements(project, work.template)
    return outcome


def settle(project: Project, choices: Mapping[Key, str | None]) -> None:
    """Let the named rater's version count on each image, or with None the present one, as one step.

    Only that version trains and is exported. The others are kept for comparing.
    """
    entries: dict[Key, Entry] = {}
    ratings: dict[tuple[str, Key], Rating] = {}
    for key, rater in choices.items():
        ours, others = project[key], project.ratings.on(key)
        ratings |= {(other, key): Rating(rating.entry) for other, rating in others.items()}
        if rater is None or (ours.is_users_work and rater == rater_of(ours)):
            continue
        if rater not in others:
            raise AamError(f"{rater} has no version of {key}. It has: {', '.join(others) or 'only yours'}.")
        entries[key] = others[rater].entry
        if ours.is_users_work:
            ratings[rater_of(ours), key] = Rating(ours)
    project.put(entries, settings=project.ratings.changed(ratings))
    project.check_images(*entries)


def other_versions(project: Project, key: Key) -> dict[str, Rating]:
    """By rater, the versions that differ from the one that counts."""
    ours = project[key]
    return {
        rater: one for rater, one in project.ratings.on(key).items() if not ours.has_shapes(one.entry.shapes)
    }


def raters(project: Project) -> list[str]:
    """Everyone who has accepted shapes in the project, the one whose version counts most often first."""
    own = Counter(project.rater_of(key) or UNNAMED for key in project.accepted())
    return list(dict.fromkeys([*dict(own.most_common()), *project.ratings.names]))


def rater_of(entry: Entry) -> str:
    return entry.rater or UNNAMED


def name_of(source: Path) -> str:
    """What to call the rater of a file or folder, if its shapes name nobody."""
    source = source.resolve()
    return (
        source.parent.name if source.name == PROJECT_FILE else source.name if source.is_dir() else source.stem
    )


def _is_known(project: Project, key: Key, theirs: Entry) -> bool:
    """Whether the colleague's entry is only a copy of ours, or was merged before."""
    ours = project[key]
    known = [rating.entry for rating in project.ratings.on(key).values()] + [ours] * ours.is_users_work
    return any(
        one.has_shapes(theirs.shapes)
        and one.rater.startswith(theirs.rater)
        and (one.status != "edited" or theirs.status == "edited")
        for one in known
    )
