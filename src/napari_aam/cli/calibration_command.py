"""The command that sets and lists the pixel sizes of a folder's images."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from napari_aam.cli.terminal import say, working
from napari_aam.engine.errors import AamError


def calibrate(
    folder: Annotated[Path, Argument(help="A folder of images.")],
    pixel_size: Annotated[float | None, Option(help="A pixel's width.")] = None,
    line: Annotated[
        tuple[float, float, float, float] | None,
        Option(metavar="ROW COLUMN ROW COLUMN", help="The two ends of a scale bar, in pixels."),
    ] = None,
    length: Annotated[float | None, Option(help="The length of that scale bar.")] = None,
    table: Annotated[Path | None, Option(help="A table of images and their pixel sizes.")] = None,
    unit: Annotated[str, Option(help="The unit of the size or the length.")] = "mm",
    image: Annotated[str | None, Option(help="The one image to calibrate.", show_default="all")] = None,
    reset: Annotated[bool, Option("--reset", help="Go back to the sizes that the files give.")] = False,
) -> None:
    """Store pixel sizes in a folder's project, and list each image's size and its source."""
    with working(bar=False):
        from napari_aam.project import calibration
        from napari_aam.project.document import Project

        given = [one for one in (pixel_size, length, table) if one is not None]
        if len(given) + reset > 1 or (line is None) != (length is None):
            raise AamError("Give one of --pixel-size, --line with --length, --table and --reset.")
        project = Project(folder)
        if given or reset:
            ends = line and (line[:2], line[2:])
            calibration.calibrate(project, given[0] if given else None, unit, image=image, line=ends)
        rows = [(name, *calibration.described_size(project, name)) for name in project.images.planes]
    width = max((len(name) for name, *_ in rows), default=0)
    for name, size, source in rows:
        say(f"{name:{width}}  {size:>14}  {source}".rstrip())
