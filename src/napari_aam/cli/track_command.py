"""The command that follows objects through a folder's series."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from napari_aam.cli.arguments import (
    FrameInterval,
    PixelSizeOption,
    ResultsFolder,
    SliceSpacing,
    Unit,
)
from napari_aam.cli.terminal import exit_with, say, working


def track(
    folder: Annotated[Path, Argument(help="A folder of stacks, or of the frames of one series.")],
    out: ResultsFolder,
    model: Annotated[
        Path | None, Option(help="A model file.", show_default="trained on the folder's accepted shapes")
    ] = None,
    all_objects: Annotated[
        bool, Option("--all", help="In a series without an accepted frame, follow every object.")
    ] = False,
    format: Annotated[str, Option(help="The format of the outlines.")] = "asf",
    pixel_size: PixelSizeOption = None,
    unit: Unit = "mm",
    frame_interval: FrameInterval = None,
    slice_spacing: SliceSpacing = None,
) -> None:
    """Follow the object through each stack or run of frames until it ends, and measure it."""
    with working() as progress:
        from napari_aam.io.model.file import load_model
        from napari_aam.project import exporting, importing, learning, series_runs

        project = importing.opened(folder, progress)
        tracker = load_model(model) if model else learning.train_project(project, progress)
        tracker.fetch_weights(progress)
        for outcome in series_runs.track_all(project, tracker, all_objects or project.all_objects, progress):
            say(outcome)
        summary = exporting.export_project(
            project,
            out,
            tracker,
            progress,
            format=format,
            pixel_size=pixel_size,
            unit=unit,
            frame_interval=frame_interval,
            slice_spacing=slice_spacing,
        )
    exit_with(summary)
