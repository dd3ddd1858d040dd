"""The commands for shapes that exist already: measure, accept, merge and compare."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from napari_aam.cli.arguments import (
    Annotations,
    FrameInterval,
    GroupBy,
    Groups,
    Labels,
    Masks,
    Meshes,
    PixelSizeOption,
    Procrustes,
    ProjectFolder,
    Separate,
    SliceSpacing,
    Unit,
    Volumes,
    YUp,
)
from napari_aam.cli.terminal import exit_with, say, warn, working
from napari_aam.engine.errors import AamError

app = Typer()

_WHO = "A rater's name, or a project file, annotation file or folder with someone's work."


@app.command()
def measure(
    folder: Annotated[
        Path, Argument(help="Images with a project or annotations, or annotations alone with --images.")
    ],
    out: Annotated[Path, Option("--out", "-o", help="The folder for results.csv.")],
    annotations: Annotations = None,
    images: Annotated[
        Path | None, Option(help="The images' folder, if FOLDER holds only annotations.")
    ] = None,
    masks: Masks = None,
    y_up: YUp = False,
    model: Annotated[
        Path | None, Option(help="Take the measurements, and the pose, from this model.")
    ] = None,
    pixel_size: PixelSizeOption = None,
    unit: Unit = "mm",
    frame_interval: FrameInterval = None,
    slice_spacing: SliceSpacing = None,
    format: Annotated[str | None, Option(help="Also write the outlines, in this format.")] = None,
    groups: Groups = None,
    group_by: GroupBy = None,
    labels: Labels = False,
    procrustes: Procrustes = False,
    contact_sheet: Annotated[bool, Option("--contact-sheet", help="Also draw the shapes.")] = False,
    volumes: Volumes = False,
    separate: Separate = False,
    meshes: Meshes = None,
) -> None:
    """Write the table for a project or for annotations, without searching."""
    with working() as progress:
        from napari_aam.project.exporting import measure_folder

        if images and annotations:
            raise AamError("With --images, FOLDER holds the annotations. Leave out --annotations.")
        summary = measure_folder(
            images or folder,
            out,
            model,
            annotations=folder.absolute() if images else annotations,
            masks=masks,
            y_up=y_up,
            progress=progress,
            pixel_size=pixel_size,
            unit=unit,
            frame_interval=frame_interval,
            slice_spacing=slice_spacing,
            format=format,
            groups=groups,
            group_by=group_by,
            labels=labels,
            procrustes=procrustes,
            contact_sheet=contact_sheet,
            volumes=volumes,
            separate=separate,
            meshes=meshes,
        )
    exit_with(summary)


@app.command()
def accept(
    folder: ProjectFolder,
    which: Annotated[
        Literal["unflagged", "proposed", "all"],
        Option(help="Results that are not flagged, all results, or unfinished and held shapes too."),
    ] = "unflagged",
    annotations: Annotated[Path | None, Option(help="First take in this folder of results.")] = None,
    rater: Annotated[str, Option(help="Your name, to record with them.")] = "",
) -> None:
    """Accept a project's results in bulk, so that they train."""
    with working() as progress:
        from napari_aam.project import importing
        from napari_aam.project.accepting import accept_all

        project = importing.opened(folder, progress, or_volumes=True)
        project.rater = rater.strip()
        if annotations:
            found = importing.read_annotations(project, annotations.absolute(), progress=progress)
            importing.take_in(project, found)
            for problem in found.problems:
                warn(problem)
        accepted = accept_all(project, which, progress)
    say(f"Accepted {len(accepted)}: {project}")


@app.command()
def merge(
    folder: ProjectFolder,
    other: Annotated[Path, Argument(help="A colleague's project file, folder, export or annotations.")],
    rater: Annotated[
        str, Option(help="The name for shapes that carry none.", show_default="OTHER's name")
    ] = "",
    keep: Annotated[
        Literal["ours", "theirs"] | None,
        Option(help="Settle every conflict so.", show_default="choose in the dock"),
    ] = None,
) -> None:
    """Merge a colleague's work into a folder's project. Where you both worked, both versions are kept."""
    with working() as progress:
        from napari_aam.project import colleagues, importing

        project = importing.opened(folder, progress)
        outcome = colleagues.merge(project, other, rater, progress)
        conflicts = project.ratings.conflicts()
        if keep:
            colleagues.settle(
                project, {key: raters[-1] if keep == "theirs" else None for key, raters in conflicts.items()}
            )
    for problem in outcome.problems:
        warn(problem)
    say(outcome)
    if conflicts and not keep:
        say("Yours count until you choose: in the dock's Review step under Colleagues, or with --keep.")


@app.command()
def compare(
    folder: ProjectFolder,
    first: Annotated[str | None, Argument(help=_WHO, show_default="the project's accepted work")] = None,
    second: Annotated[
        str | None,
        Argument(
            help='The same, a model file, or "model" to cross-validate.', show_default="the other rater"
        ),
    ] = None,
    out: Annotated[Path | None, Option("--out", "-o", help="Also write three tables to this folder.")] = None,
    pixel_size: PixelSizeOption = None,
    unit: Unit = "mm",
) -> None:
    """Compare two raters, or a model with a person: distances, Dice, bias, limits of agreement and ICC."""
    with working() as progress:
        from napari_aam.project import comparing

        report = comparing.compare(
            folder, first, second, out=out, pixel_size=pixel_size, unit=unit, progress=progress
        )
    say(report)
