"""A project's groups, and the shape statistics of all its results."""

from pathlib import Path
from typing import Any

from napari_aam.engine.errors import AamError
from napari_aam.engine.progress import Progress, silent
from napari_aam.io.files import FileName, about
from napari_aam.measure.groups import assign_groups, read_group_table
from napari_aam.measure.measurements import length_powers
from napari_aam.measure.study import Study, observations_on
from napari_aam.project.document import Project
from napari_aam.project.entry import Key
from napari_aam.project.measuring import measured_planes
from napari_aam.project.volume_work import volume_observations_of

# The setting: a `table` and its `column`, and the groups of `images` that came with a merge.
GROUPS = "groups"


def group_table(project: Project) -> tuple[Path | None, str | None]:
    """The table that gives the groups, and its column. Without one, the subfolders give them."""
    stored = project.setting(GROUPS, {})
    table = stored.get("table")
    return (project.images.folder or Path()) / table if table else None, stored.get("column")


def use_group_table(project: Project, table: FileName | None, column: str | None = None) -> None:
    """Remember a table, by its path from the images if it lies with them. None returns to the subfolders."""
    if table is None and column:
        raise AamError(f"To group by {column!r}, name the table that has this column.")
    if table is None:
        return project.remember(GROUPS, None)
    path, folder = Path(table).resolve(), project.images.folder
    found = read_group_table(path, list(project.images.planes))
    column = column or found.suggested or next(iter(found.columns), None)
    with about(path):
        found.column(column)
    stored = path.relative_to(folder) if folder and path.is_relative_to(folder) else path
    chosen = {"table": stored.as_posix(), "column": column}
    return project.remember(GROUPS, project.setting(GROUPS, {}) | chosen)


def groups_of(project: Project) -> dict[str, str]:
    """The group of each image that has one. A table is read anew, since it may have been corrected."""
    return given_groups(project) or assign_groups(list(project.images.planes))


def given_groups(project: Project) -> dict[str, str]:
    """Those from the project's table or else from a merge, as against those of the subfolders."""
    (table, column), merged = group_table(project), project.setting(GROUPS, {}).get("images", {})
    listed = assign_groups(list(project.images.planes), table, column) if table else {}
    return {name: group for name, group in merged.items() if name in project.images.planes} | listed


def study_of(project: Project, progress: Progress = silent, model: Any = None) -> Study:
    """Of every finished shape, accepted or proposed. Label volumes need a `model`'s points."""
    groups, powers, observations = groups_of(project), length_powers(project.template), []
    if project.images.are_volumes:
        return Study(volume_observations_of(project, groups, model, progress), powers)
    for one in measured_planes(project, progress=progress):
        shapes = [shape for shape in project[Key(one.name, one.plane)].shapes if shape.present.any()]
        observations += observations_on(one.name, one.image, one.plane, shapes, one.rows, groups)
    return Study(observations, powers)
