"""Setting a project's pixel sizes."""

import os
from collections.abc import Sequence

from napari_aam.engine.errors import AamError
from napari_aam.io.annotations.known_sizes import CHOSEN
from napari_aam.io.files import FileName
from napari_aam.io.images.image import Image
from napari_aam.io.images.pixel_sizes import PixelSize, PixelSizes, listed_sizes
from napari_aam.project.document import Project


def calibrate(
    project: Project | FileName,
    size: float | tuple[float, float] | FileName | PixelSize | None,
    unit: str = "mm",
    *,
    image: str | None = None,
    line: Sequence[Sequence[float]] | None = None,
) -> None:
    """Store a pixel size in a folder's project, for one image or all. Measurements then use it.

    Parameters
    ----------
    project : path or Project
        The folder of images, or its open project.
    size : float, (row, column), path, PixelSize or None
        The size of a pixel; with `line`, the length of that line; or a table that has a column of images
        and one of pixel sizes. None goes back to the sizes that the files give.
    unit : str
        Such as "mm" or "µm". A table's own unit comes first.
    image : str, optional
        The name of the one image to calibrate. By default, all of them are.
    line : ((row, column), (row, column)), optional
        The two ends of a scale bar, in pixels.

    Examples
    --------
    >>> import tifffile, os
    >>> os.mkdir("leaves"); tifffile.imwrite("leaves/a.tif", np.zeros((60, 80), "uint8"))
    >>> aam.calibrate("leaves", 10, "mm", image="a.tif", line=[(5, 10), (5, 60)])
    >>> aam.pixel_sizes("leaves")
    {'a.tif': PixelSize(spacing=(0.2, 0.2), unit='mm', source='scale bar')}
    """
    project = project if isinstance(project, Project) else Project(project)
    names = list(project.images.planes) if image is None else [project.key(image).image]
    chosen = project.images.sizes.chosen
    if isinstance(size, str | os.PathLike):
        table = listed_sizes(size, unit)
        if not (found := {name: one for name in names if (one := table.of(name))}):
            raise AamError(f"{size} names none of these images. Give their file names in its first column.")
        chosen = PixelSizes({**chosen.by_name, **found}, chosen.rest)
    elif size is None or isinstance(size, PixelSize):
        chosen = _with_size(chosen, size, image)
    elif line is None:
        chosen = _with_size(chosen, PixelSize.of(size, unit), image)
    else:
        drawn_on = project.images.info(names[0]) if names else Image()
        chosen = _with_size(chosen, PixelSize.of_scale_bar(line, size, unit, drawn_on), image)
    project.remember(CHOSEN, chosen.to_json(), undoable=True)


def _with_size(chosen: PixelSizes, size: PixelSize | None, image: str | None) -> PixelSizes:
    """With the size of one image, or of all of them, set or taken back."""
    if image is None:
        return PixelSizes(rest=size)
    if size is None and chosen.rest and image not in chosen.by_name:
        raise AamError(f"{image} has the pixel size that was set for all images. Reset that for all of them.")
    others = {name: one for name, one in chosen.by_name.items() if name != image}
    return PixelSizes(others | ({image: size} if size else {}), chosen.rest)


def pixel_sizes(project: Project | FileName) -> dict[str, PixelSize | None]:
    """Each image's pixel size, and where it comes from.

    Parameters
    ----------
    project : path or Project
        The folder of images, or its open project.

    Returns
    -------
    dict
        For each image's name, None or a `PixelSize` with `spacing` (row, column), `unit` and `source`.

    Examples
    --------
    >>> import tifffile, os
    >>> os.mkdir("cells")
    >>> tifffile.imwrite("cells/a.ome.tif", np.zeros((60, 80), "uint8"), metadata={"PhysicalSizeX": 0.5})
    >>> aam.pixel_sizes("cells")["a.ome.tif"]
    PixelSize(spacing=(0.5, 0.5), unit='µm', source='header')
    """
    project = project if isinstance(project, Project) else Project(project)
    return {name: PixelSize.of_image(project.images.info(name)) for name in project.images.planes}


def described_size(project: Project, name: str) -> tuple[str, str]:
    """An image's pixel size and its source in words, or why it has none."""
    try:
        image = project.images.info(name)
    except AamError as error:
        return "none", str(error)
    sizes = dict.fromkeys(str(PixelSize.of_image(part) or "none") for part in image.parts or (image,))
    return ", ".join(sizes), image.spacing_source or image.geometry_note
