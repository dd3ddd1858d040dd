"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

FORMAT_NAMES = "`napari-aam formats` lists the names."
ExamplesFolder = Annotated[
    Path, Argument(help="Images with their annotations, or a folder annotated in napari.")
]
ProjectFolder = Annotated[Path, Argument(help="The folder of the images.")]
ResultsFolder = Annotated[Path, Option("--out", "-o", help="The folder for the results.")]
Labels = Annotated[bool, Option("--labels", help="Also write label images.")]
Procrustes = Annotated[bool, Option("--procrustes", help="Also write the shape statistics.")]
Masks = Annotated[Path | None, Option(help="A folder of binary or label images to use instead.")]
Annotations = Annotated[
    str | None, Option(help='Use only these annotations: a file, a folder or a pattern such as "*_left.txt".')
]
InputFormat = Annotated[str | None, Option(help=f"Read only annotations of this format. {FORMAT_NAMES}")]
FrameInterval = Annotated[
    float | None, Option(help="The seconds between the frames of a series.", show_default="the files' own")
]
SliceSpacing = Annotated[
    float | None,
    Option(help="The distance between slices, in the pixel size's unit.", show_default="the files' own"),
]
YUp = Annotated[bool, Option("--y-up", help="In tables and plain text, y counts from the image's bottom.")]
PixelSizeOption = Annotated[
    float | None,
    Option(help="A pixel's width, for measurements in real units.", show_default="the image's own"),
]
Unit = Annotated[str, Option(help="The unit of --pixel-size.")]
Accept = Annotated[
    Literal["unflagged", "proposed", "all"] | None,
    Option(
        help="Also learn from results that nobody has accepted: those not flagged, all, or unfinished too."
    ),
]
Groups = Annotated[
    Path | None,
    Option(help="A table with each image's group, to compare them.", show_default="the subfolders"),
]
GroupBy = Annotated[str | None, Option(help="The table's column of groups, if it has several.")]

Volumes = Annotated[
    bool, Option("--3d", help="Take each stack as one volume. Files of 3D landmarks imply this.")
]
Separate = Annotated[
    bool, Option("--separate", help="In label volumes, each connected piece is an object, such as a nucleus.")
]
Meshes = Annotated[
    Literal["ply", "stl"] | None, Option(help="For volumes, also write each label's surface in this format.")
]
