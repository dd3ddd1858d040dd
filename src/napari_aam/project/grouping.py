"""A project's groups, and the shape statistics of all its results."""

from pathlib import Path
from typing import Any

from napari_aam.engine.errors import AamError
from napari_aam.engine.progress import Progress, silent
from napari_aam.io.files import FileName, about
from napari_aam.measure.groups import assign_groups, read_group_table
from napari_aam.measure.study import Study, observations_on
from napari_aam.project.document import Project
from napari_aam.project.entry import Key
from napari_aam.project.measuring import measured_planes
from napari_aam.project.volume_work import volume_observations_of

_SETTING = "groups"


def group_table(project: Project) -> tuple[Path | None, str | None]:
    """The table that gives the groups, and its column. Without one, the subfolders give them."""
    stored = project.setting(_SETTING, {})
    table = stored.get("table")
    return (project.images.folder or Path()) / table if table else None, stored.get("column")


def use_group_table(project: Project, table: FileName | None, column: str | None = None) -> None:
    """Remember a table, by its path from the images if it lies with them. None returns to the subfolders."""
    if table is None and column:
        raise AamError(f"To group by {column!r}, name the table that has this column.")
    if table is None:
        return project.remember(_SETTING, None)
    path, folder = Path(table).resolve(), project.images.folder
    found = read_group_table(path, list(project.images.planes))
    column = column or found.suggested or next(iter(found.columns), None)
    with about(path):
        found.column(column)
    stored = path.relative_to(folder) if folder and path.is_relative_to(folder) else path
    return project.remember(_SETTING, {"table": stored.as_posix(), "column": column})


def groups_of(project: Project) -> dict[str, str]:
    """The group of each image that has one. A table is read anew, since it may have been corrected."""
    return assign_groups(list(project.images.planes), *group_table(project))


def study_of(project: Project, progress: Progress = silent, model: Any = None) -> Study:
    """Of every finished shape, accepted or proposed. Label volumes need a `model`'s points."""
    groups, observations = groups_of(project), []
    if project.images.are_volumes:
        return Study(volume_observations_of(project, groups, model, progress))
    for one in measured_planes(project, progress=progress):
        shapes = [shape for shape in project[Key(one.name, one.plane)].shapes if shape.present.any()]
        observations += observations_on(one.name, one.image, one.plane, shapes, one.rows, groups)
    return Study(observations)
