"""`napari-aam template`: the landmarks, paths and measurements of a project or a model."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from napari_aam.cli.arguments import ProjectFolder
from napari_aam.cli.terminal import say, warn, working
from napari_aam.engine.errors import AamError

if TYPE_CHECKING:
    from napari_aam.engine.geometry.template import Template
    from napari_aam.engine.geometry.template_editor import TemplateEditor
    from napari_aam.project.document import Project

app = typer.Typer(help="Show or change the landmarks, paths and measurements.", no_args_is_help=True)

FolderOrModel = Annotated[Path, Argument(help="A folder of annotated images, or a model file.")]
PartName = Annotated[str, Argument(help='A name, a landmark\'s number, or "path 2".')]


@app.command()
def show(target: FolderOrModel) -> None:
    """List the landmarks, paths and measurements."""
    with _editing(target):
        pass


@app.command()
def add_landmark(folder: ProjectFolder, name: Annotated[str, Argument(help="Its name.")] = "") -> None:
    """Add a landmark. Then place it on one accepted image, in napari or with `place`."""
    with _editing(folder) as editor:
        editor.add_landmark(name)


@app.command()
def add_path(
    folder: ProjectFolder,
    name: Annotated[str, Argument(help="Its name.")] = "",
    points: Annotated[int, Option(help="Its number of points.")] = 20,
    closed: Annotated[bool, Option("--closed/--open", help="Whether its last point joins the first.")] = True,
    inner: Annotated[bool, Option("--inner", help="It lies within the object.")] = False,
    hole: Annotated[bool, Option("--hole", help="What it encloses is no part of the object.")] = False,
) -> None:
    """Add a path. Then place it on one accepted image, in napari or with `place`."""
    with _editing(folder) as editor:
        editor.add_path(name, points, closed, not (inner or hole), hole)


@app.command(context_settings={"ignore_unknown_options": True})  # a coordinate may be negative
def place(
    folder: ProjectFolder,
    image: Annotated[str, Argument(help="The image's file name.")],
    part: PartName,
    coordinates: Annotated[
        list[float], Argument(help="Row and column of a landmark, or of a path's corners.")
    ],
    plane: Annotated[int, Option(help="The plane of a stack, from 0.")] = 0,
    number: Annotated[int, Option("--object", help="Which object of the image, from 1.")] = 1,
) -> None:
    """Put one landmark or path on one image. Its other parts stay."""
    with working(bar=False):
        _project(folder).place((image, plane), part, coordinates, number)
    say(f"Placed {part} on {image}.")


@app.command()
def propose(folder: ProjectFolder) -> None:
    """Train, and propose the new parts on every image that lacks them."""
    with working() as progress:
        from napari_aam.project.learning import propose_parts, train_project

        project = _project(folder)
        keys = propose_parts(project, train_project(project, progress), progress=progress)
    say(f"Proposed new parts on {len(keys)} images. They count as your work once you accept them.")


@app.command()
def remove(target: FolderOrModel, name: PartName) -> None:
    """Remove a landmark, path or measurement, and the measurements that need it."""
    with _editing(target) as editor:
        editor.remove(name)


@app.command()
def rename(
    target: FolderOrModel, name: PartName, new: Annotated[str, Argument(help="The new name.")]
) -> None:
    """Name a landmark, path or measurement."""
    with _editing(target) as editor:
        editor.rename(name, new)


@app.command()
def move(
    folder: ProjectFolder, name: PartName, place: Annotated[int, Argument(help="Its new place, from 1.")]
) -> None:
    """Move a landmark among the landmarks, or a path among the paths."""
    with _editing(folder) as editor:
        editor.move(name, place)


@app.command()
def points(
    folder: ProjectFolder, name: PartName, count: Annotated[int, Argument(help="The number of points.")]
) -> None:
    """Give a path another number of points."""
    with _editing(folder) as editor:
        editor.set_point_count(name, count)


@app.command()
def define(
    target: FolderOrModel,
    name: Annotated[str, Argument(help="The title of its column.")],
    kind: Annotated[
        str, Argument(help="distance, angle, length, curvature, area, width, extent, thickness or ratio.")
    ],
    of: Annotated[list[str], Argument(help="The points, paths or, for a ratio, measurements.")],
    axis: Annotated[str, Option(help="For a width or extent: vertical, horizontal or longest.")] = "vertical",
    through: Annotated[
        tuple[str, str] | None, Option(help="Two points, whose line is the axis instead.")
    ] = None,
    statistic: Annotated[str, Option(help="For a thickness: mean, min or max.")] = "mean",
) -> None:
    """Define a measurement, which becomes a column of the results."""
    words: Any = kind, statistic  # the editor checks them
    with _editing(target) as editor:
        editor.measure(name, words[0], *of, axis=through or axis, statistic=words[1])


@contextmanager
def _editing(target: Path) -> Iterator["TemplateEditor"]:
    """An editor that saves to a project or a model file. The template is printed afterwards."""
    with working(bar=False):
        editor = _model_editor(target) if target.is_file() else _project(target).edit_template()
        yield editor
        say(editor.template)


def _project(folder: Path) -> "Project":
    """Annotation files beside the images come in as they do when the dock opens the folder."""
    from napari_aam.project import importing
    from napari_aam.project.document import Project

    project = Project(folder)
    if not project.accepted():
        found = importing.read_beside(project)
        importing.take_in(project, found, asked=False)
        for problem in found.problems:
            warn(problem)
    return project


def _model_editor(file: Path) -> "TemplateEditor":
    from napari_aam.engine.geometry.adoption import differs_in_points
    from napari_aam.engine.geometry.template_editor import TemplateEditor
    from napari_aam.io.model.file import load_model

    model = load_model(file)

    def save(template: "Template") -> None:
        if differs_in_points(model.template, template):
            raise AamError(
                f"{file}: only a model's names and measurements can change. "
                "Change the template of its images' folder, and train again."
            )
        model.with_template(template).save(file)

    return TemplateEditor(model.template, save)
