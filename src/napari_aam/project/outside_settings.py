"""What a colleague's project knows about the images, beyond their shapes: pixel sizes, steps and groups."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from napari_aam.engine.errors import AamError
from napari_aam.io.annotations.known_sizes import CHOSEN, STEPS, KnownSizes, sizes_in_files
from napari_aam.io.files import about, first_few, folded
from napari_aam.io.images.image import HEADER
from napari_aam.io.images.pixel_sizes import PixelSize, PixelSizes
from napari_aam.measure.groups import assign_groups
from napari_aam.project.document import Project
from napari_aam.project.grouping import GROUPS, given_groups


@dataclass(frozen=True)
class OutsideSettings:
    """The settings of their project `file`. `names` gives our name for each of their images."""

    file: Path
    setting: Callable[[str], Any]
    names: Mapping[str, str] = field(default_factory=dict)


def merged_settings(project: Project, theirs: OutsideSettings, problems: list[str]) -> dict[str, Any]:
    """Our settings that theirs add to. Where both have a value, ours stays and `problems` says so."""
    settings = {}
    for name, merge in ((CHOSEN, _pixel_sizes), (STEPS, _steps), (GROUPS, _groups)):
        try:
            if value := merge(project, theirs, problems):
                settings[name] = value
        except AamError as error:
            problems.append(f"Their {name.replace('_', ' ')} are left out. {error}")
    return settings


def _pixel_sizes(project: Project, theirs: OutsideSettings, problems: list[str]) -> dict[str, Any] | None:
    folder, chosen = theirs.file.parent, project.images.sizes.chosen
    # A project file that was sent alone has nothing to do with the tables that it happens to lie beside.
    has_images = any((folder / name).exists() for name in theirs.names)
    with about(theirs.file):
        known = (sizes_in_files(folder) if has_images else KnownSizes()).with_settings(theirs.setting)
    taken, differing = {}, []
    for their_name, name in theirs.names.items():
        try:
            image = project.images.info(name)
        except AamError:
            continue  # reported when that image is shown
        ours, other = PixelSize.of_image(image), PixelSize.of_image(known.applied_to(image, their_name))
        if other is None or (ours and ours.equals(other)):
            continue
        if ours is None or ours.source == HEADER:
            taken[name] = other
        else:
            differing.append(f"{name} (yours {ours}, theirs {other})")
    if differing:
        problems.append(f"Your pixel size stays where theirs differs: {first_few(differing)}.")
    return PixelSizes({**chosen.by_name, **taken}, chosen.rest).to_json() if taken else None


def _steps(project: Project, theirs: OutsideSettings, problems: list[str]) -> dict[str, Any]:
    ours, other = project.setting(STEPS, {}), theirs.setting(STEPS) or {}
    problems += [
        f"Your {name.replace('_', ' ')} of {ours[name]:g} stays. Theirs is {value:g}."
        for name, value in other.items()
        if ours.get(name, value) != value
    ]
    return other | ours


def _groups(project: Project, theirs: OutsideSettings, problems: list[str]) -> dict[str, Any] | None:
    """They are kept by image, since the colleague's table may not stay where it is."""
    stored = theirs.setting(GROUPS) or {}
    groups = stored.get("images", {})
    if table := stored.get("table"):
        places = [folder / table for folder in (theirs.file.parent, project.images.folder) if folder]
        file = next(filter(Path.exists, places), places[0])
        groups = groups | assign_groups(list(theirs.names), file, stored.get("column"))
    other = {theirs.names[name]: group for name, group in groups.items() if name in theirs.names}
    ours, setting = given_groups(project), project.setting(GROUPS, {})
    differing = [
        f"{name} (yours {ours[name]}, theirs {group})"
        for name, group in other.items()
        if folded(ours.get(name, group)) != folded(group)
    ]
    if differing:
        problems.append(f"Your group stays where theirs differs: {first_few(differing)}.")
    spelling = {folded(group): group for group in ours.values()}
    new = {name: spelling.get(folded(group), group) for name, group in other.items() if name not in ours}
    return setting | {"images": setting.get("images", {}) | new} if new else None
