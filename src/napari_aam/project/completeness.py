"""Finds the images on which a person outlined only some of the objects, as is usual for training."""

from contextlib import suppress
from typing import TYPE_CHECKING

from napari_aam.engine.errors import AamError
from napari_aam.engine.progress import Progress, silent
from napari_aam.io.files import counted, first_few
from napari_aam.project.document import Project
from napari_aam.project.entry import Key, proposal
from napari_aam.project.instances import not_among

if TYPE_CHECKING:
    from napari_aam.engine.model import Model

SETTING = "object_counts"  # for each image, [its objects with those that the model adds, the model]


def count_objects(project: Project, model: "Model", progress: Progress = silent) -> None:
    """Search the person's own images for further objects, if the project is one of many objects."""
    counts = dict(project.setting(SETTING, {}))
    keys = project.having("edited", "accepted") if project.all_objects else []
    keys = [key for key in keys if counts.get(str(key), [0, ""])[1] != model.fingerprint]
    for done, key in enumerate(keys):
        progress(done, len(keys), "Looking for objects that are not outlined")
        with suppress(AamError):  # an export names the images that cannot be read
            if own := project[key].specimens:
                fits = model.search_all(project.images.read(key), settings=project.search_settings)
                further = not_among(proposal(fit for fit in fits if not fit.needs_review).specimens, own)
                counts[str(key)] = [len(own) + len(further), model.fingerprint]
    if keys:
        project.remember(SETTING, counts)


def not_outlined(project: Project, key: Key) -> int:
    """How many more objects the last count found on an image than the person has there now."""
    count, own = project.setting(SETTING, {}).get(str(key)), len(project.confidences(key))
    is_compared = count and own and project.is_users_work(key) and project.setting("all_objects", True)
    return max(0, count[0] - own) if is_compared else 0


def describe(project: Project) -> str:
    """A warning that names the partly outlined images, or nothing."""
    return " ".join(filter(None, [_lacking_objects(project), _lacking_parts(project)]))


def _lacking_parts(project: Project) -> str:
    """A drawing that was left before all of the template's paths and landmarks were on it."""
    if (template := project.template) is None or project.images.are_volumes:
        return ""
    names = []
    for key in project.having("edited"):
        with suppress(AamError):  # an export names a damaged line
            drawn = [one.shape for one in project[key].specimens if one.drawn]
            if any(len(shape.paths) + len(shape.lone) < len(template.parts) for shape in drawn):
                names.append(project.label(key))
    return (
        f"Unfinished: the drawing on {first_few(names)} lacks some of the template's parts." if names else ""
    )


def _lacking_objects(project: Project) -> str:
    missing = {key: not_outlined(project, key) for key in project.having("edited", "accepted")}
    if not (partial := [key for key in missing if missing[key]]):
        return ""
    first, own = partial[0], len(project.confidences(partial[0]))
    others = f" So it does on {len(partial) - 1} more of your images." if len(partial) > 1 else ""
    return (
        f"Partly outlined: {project.label(first)} has {counted(own, 'object')}, but the model finds "
        f"{missing[first]} more.{others} To add them, open the image, tick Add to image and press Search."
    )
