"""The commands: each parses, calls the library and prints."""

import atexit
import gc
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from napari_aam.cli import review_commands, template_commands
from napari_aam.cli.arguments import (
    FORMAT_NAMES,
    Accept,
    Annotations,
    ExamplesFolder,
    FrameInterval,
    GroupBy,
    Groups,
    InputFormat,
    Labels,
    Masks,
    Meshes,
    PixelSizeOption,
    Procrustes,
    ResultsFolder,
    Separate,
    SliceSpacing,
    Unit,
    Volumes,
    YUp,
)
from napari_aam.cli.calibration_command import calibrate
from napari_aam.cli.options import given, with_settings
from napari_aam.cli.screen import why_no_window
from napari_aam.cli.terminal import exit_with, say, warn, working
from napari_aam.cli.track_command import track
from napari_aam.engine.errors import AamError, noting
from napari_aam.engine.settings import SearchSettings, TrainSettings

app = typer.Typer(
    help="Outline a few images, and have the rest segmented and measured.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(review_commands.app)
app.add_typer(template_commands.app, name="template")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"napari-aam {version('napari-aam')}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    # Importing numba and SciPy makes many lasting objects. Looking through them again and again for
    # garbage, and once more at exit, would take a seventh of a short command's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    warnings.filterwarnings("ignore", "Image size .* decompression bomb")  # Pillow warns below our own limit


@app.command()
def demo(
    out: Annotated[
        Path | None,
        Option("--out", "-o", help="Write a picture and a table here instead of opening a window."),
    ] = None,
) -> None:
    """Train and search on built-in images: in napari, or without a screen into ./napari-aam-demo."""
    reason = "" if out else why_no_window()
    if not (out or reason):
        from napari_aam.viewer.launch import run_demo

        return run_demo()
    if reason:
        say(f"{reason} The demo writes files instead.", aside=True)
    with working() as progress:
        from napari_aam.cli.demo import run_without_screen

        outcome = run_without_screen(out or Path("napari-aam-demo"), progress)
    return say(outcome)


@app.command("open")
def open_folder(folder: Annotated[Path, Argument(help="A folder of images.")]) -> None:
    """Open napari on a folder, to annotate, train and review."""
    with working(bar=False):
        if not folder.is_dir():
            raise AamError(f"{folder} is not a folder. Name the folder that holds the images.")
        if reason := why_no_window():
            raise AamError(f"{reason} The commands train and segment work without a window.")
        from napari_aam.viewer import launch

        launch.open_folder(folder)


@app.command()
@with_settings(TrainSettings)
def train(
    folder: ExamplesFolder,
    out: Annotated[Path, Option("--out", "-o", help="The model file to write, such as bone.aam.")],
    masks: Masks = None,
    annotations: Annotations = None,
    format: InputFormat = None,
    y_up: YUp = False,
    accept: Accept = None,
    volumes: Volumes = False,
    separate: Separate = False,
    **options: Any,
) -> None:
    """Learn a model from annotated images."""
    with working() as progress:
        from napari_aam.cli import training_data

        with noting(f"{out} stays as it was." * out.is_file()):
            data = training_data.load(
                folder, masks, annotations, format, y_up, accept, volumes, separate, progress
            )
            model = data.train(given(options, TrainSettings), progress)
        model.save(out)
    if mirrored := getattr(model, "mirrored_examples", ()) * (model.method == "volume"):
        warn(f"Mirror images of the others: {', '.join(mirrored)}. If that is wrong, check their headers.")
    say(f"Saved {out}: {model}")
    if validation := getattr(model, "validation", None):
        say(validation)


@app.command()
@with_settings(SearchSettings)
def segment(
    model: Annotated[Path, Argument(help="A model file.")],
    images: Annotated[list[Path], Argument(help="Image files, stacks or folders.")],
    out: ResultsFolder,
    format: Annotated[str, Option(help=f"The format of the outlines. {FORMAT_NAMES}")] = "asf",
    all_objects: Annotated[
        bool, Option("--all", help="Find every object in an image, not only the best.")
    ] = False,
    pixel_size: PixelSizeOption = None,
    unit: Unit = "mm",
    frame_interval: FrameInterval = None,
    slice_spacing: SliceSpacing = None,
    groups: Groups = None,
    group_by: GroupBy = None,
    labels: Labels = False,
    procrustes: Procrustes = False,
    contact_sheet: Annotated[
        bool, Option("--contact-sheet", help="Also draw the results, least confident first.")
    ] = False,
    meshes: Meshes = None,
    workers: Annotated[int | None, Option(help="How many cores to use.", show_default="all")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    **options: Any,
) -> None:
    """Find and measure the object in many images. Run it again to resume."""
    with working("Run the same command again to resume.") as progress:
        from napari_aam.batch import run

        summary = run.segment(
            model,
            images,
            out,
            format=format,
            all_objects=all_objects,
            pixel_size=pixel_size,
            unit=unit,
            frame_interval=frame_interval,
            slice_spacing=slice_spacing,
            groups=groups,
            group_by=group_by,
            labels=labels,
            procrustes=procrustes,
            contact_sheet=contact_sheet,
            meshes=meshes,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
            **given(options, SearchSettings),
        )
    exit_with(summary)


@app.command()
@with_settings(TrainSettings, SearchSettings)
def evaluate(
    folder: ExamplesFolder,
    folds: Annotated[int | None, Option(help="Split the examples into this many groups.")] = None,
    model: Annotated[Path | None, Option(help="Score this model on the folder instead of training.")] = None,
    masks: Masks = None,
    annotations: Annotations = None,
    format: InputFormat = None,
    y_up: YUp = False,
    accept: Accept = None,
    volumes: Volumes = False,
    separate: Separate = False,
    **options: Any,
) -> None:
    """Measure the error on annotated images, each searched by a model that has not seen it."""
    with working() as progress:
        from napari_aam.cli import training_data
        from napari_aam.engine.evaluation import cross_validate
        from napari_aam.io.model.file import load_model

        training = given(options, TrainSettings)
        if model and (folds or training.keys() - SearchSettings.model_fields):
            raise AamError("--model is trained already, so it takes no --folds and no training option.")
        trained = load_model(model) if model else None
        if trained:
            trained.fetch_weights(progress)
        volumes |= trained is not None and trained.method == "volume"
        data = training_data.load(
            folder, masks, annotations, format, y_up, accept, volumes, separate, progress
        )
        search = data.search_settings.updated(**given(options, SearchSettings))
        if model is None:
            settings = data.train_settings.updated(**training)
            report = cross_validate(data.examples, folds, settings=settings, search=search, progress=progress)
        else:
            report = data.score(trained, search, progress)
    say(report)


@app.command()
def convert(
    source: Annotated[Path, Argument(help="An annotation file, or a folder of them.")],
    target: Annotated[Path, Argument(help="A file for all of them, or a folder for a file an image.")],
    format: Annotated[
        str | None, Option(help=f"The format to write, if the suffix does not tell. {FORMAT_NAMES}")
    ] = None,
    source_format: InputFormat = None,
    y_up: YUp = False,
    images: Annotated[Path | None, Option(help="The images' folder, if they are elsewhere.")] = None,
) -> None:
    """Write annotations in another format. No file is replaced."""
    with working() as progress:
        from napari_aam.io.annotations import conversion

        written = conversion.convert(
            source,
            target,
            format,
            images=images,
            source_format=source_format,
            y_up=y_up,
            on_problem=warn,
            progress=progress,
        )
    say(f"Wrote {target}" + (f" ({len(written)} files)" if len(written) > 1 else ""))


app.command()(track)
app.command()(calibrate)


@app.command()
def formats() -> None:
    """List the annotation formats."""
    from napari_aam.io.annotations.formats.catalogue import FORMATS
    from napari_aam.io.annotations.volumes.landmark_files import LANDMARK_FORMATS

    for each in FORMATS.values():
        say(f"{each.name:13}{each.suffix:10}{each.title}{' (only read)' * each.read_only}")
    for one in LANDMARK_FORMATS.values():
        say(f"{one.name:13}{one.suffix:10}{one.title} (3D landmarks)")
