"""Pages of small pictures, one for each object with its outline, least confident first."""

import io
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from napari_aam.batch.folder import OutputFolder
from napari_aam.batch.job import Result, Task
from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape

TILE, CAPTION = 224, 32  # pixels: a tile's side, and the height of its two lines of text
ACROSS, DOWN = 6, 8  # tiles on a page, which then has about the proportions of A4
_SURE, _DOUBTFUL = (60, 230, 255), (255, 150, 30)  # RGB; colour-blind readers can tell them apart too
_OVERSAMPLING = 2  # tiles are drawn this much larger and then reduced, which smooths their lines


@dataclass(frozen=True, eq=False)
class Tile:
    rank: float
    jpeg: bytes


def write_contact_sheets(
    folder: OutputFolder,
    results: Iterable[tuple[Task, Result]],
    pictures_of: Callable[[Task, Result], Iterable[tuple[np.ndarray, Shape | None]]],
    report: Callable[[int], None],
) -> list[Path]:
    """Write the pages, and remove any further ones of an earlier run. `report` is told the planes done."""

    def tiles() -> Iterator[Tile]:
        for done, (task, result) in enumerate(results):
            report(done)
            if result.error:
                continue
            try:
                pictures = pictures_of(task, result)
            except AamError as error:
                folder.notes.append(f"Not on the contact sheets: {error}")
                continue
            rows = result.rows or ({"confidence": None, "needs_review": True},)
            for number, (picture, row) in enumerate(zip(pictures, rows, strict=True), 1):
                title = task.title + f" #{number}" * (len(rows) > 1)
                yield draw_tile(*picture, title, row["confidence"], row["needs_review"])

    stems = (f"contact-sheets/page-{number:03}" for number in count(1))
    files = [
        folder.write_numbered(stem, ".jpg", page) for page, stem in zip(pages(tiles()), stems, strict=False)
    ]
    while folder.remove(f"{next(stems)}.jpg"):
        pass
    return files


def draw_tile(
    pixels: np.ndarray, shape: Shape | None, name: str, confidence: float | None, flagged: bool
) -> Tile:
    """The object and its surroundings, or without a shape the whole image."""
    whole = np.array([(0, 0), pixels.shape[:2]]) - 0.5
    points = whole if shape is None else shape.points[shape.present]
    side = max(np.ptp(points, axis=0).max() * (1 if shape is None else 1.3), 16)
    corner = (points.min(axis=0) + points.max(axis=0) - side) / 2
    colour, large = _DOUBTFUL if flagged else _SURE, TILE * _OVERSAMPLING
    picture = _view(pixels, corner, side, large)
    if shape is not None:
        pen, drawn = (
            ImageDraw.Draw(picture),
            shape.with_points((shape.points - corner)[:, ::-1] * large / side),
        )
        for segment in drawn.segments():
            pen.line(segment.ravel().tolist(), colour, _OVERSAMPLING + 1)
        for point in drawn.points[[index for index in drawn.lone if drawn.present[index]]]:
            pen.ellipse([*(point - 5), *(point + 5)], colour)

    tile = Image.new("RGB", (TILE, TILE + CAPTION))
    tile.paste(picture.reduce(_OVERSAMPLING))
    remarks = ["nothing found"] * (shape is None) + ["review"] * flagged
    remarks = remarks if confidence is None else [f"confidence {confidence:.2f}", *remarks]
    pen, font = ImageDraw.Draw(tile), ImageFont.load_default(12)
    pen.text((3, TILE + 1), " ".join(name.split())[-34:], "white", font)
    pen.text((3, TILE + 15), ", ".join(remarks), colour, font)
    rank = (-1 if shape is None else 2) if confidence is None else confidence
    return Tile(rank - 10 * flagged, _jpeg(tile))


def pages(tiles: Iterable[Tile]) -> Iterator[bytes]:
    """JPEG pages. The tiles wait in a temporary file until their order is known."""
    with tempfile.TemporaryFile() as spool:
        places = sorted((tile.rank, spool.tell(), spool.write(tile.jpeg)) for tile in tiles)
        for first in range(0, len(places), ACROSS * DOWN):
            on_page = places[first : first + ACROSS * DOWN]
            width, height = TILE + 2, TILE + CAPTION + 2
            page = Image.new("RGB", (min(ACROSS, len(on_page)) * width, -(-len(on_page) // ACROSS) * height))
            for index, (_, offset, length) in enumerate(on_page):
                spool.seek(offset)
                page.paste(
                    Image.open(io.BytesIO(spool.read(length))),
                    (index % ACROSS * width, index // ACROSS * height),
                )
            yield _jpeg(page)


def _view(pixels: np.ndarray, corner: np.ndarray, side: float, size: int) -> Image.Image:
    """A square of the image, its contrast stretched, black beyond the image's edge."""
    stride = max(int(side / size), 1)
    top, left = low = np.clip(np.floor(corner), 0, np.subtract(pixels.shape[:2], 1)).astype(int)
    bottom, right = np.maximum(np.ceil(corner + side) + 1, low + 1).astype(int)
    crop = np.atleast_3d(pixels[top:bottom:stride, left:right:stride]).astype(np.float32)
    crop = crop[..., :3] if crop.shape[2] >= 3 else crop[..., 0]
    known = crop[np.isfinite(crop)]
    dark, bright = np.percentile(known[:: len(known) // 10_000 + 1], (0.2, 99.8)) if len(known) else (0, 1)
    levels = np.nan_to_num((crop - dark) * 255 / ((bright - dark) or 1)).clip(0, 255).astype(np.uint8)
    y, x = (corner - low) / stride + 0.5
    box = x, y, x + side / stride, y + side / stride
    view = Image.fromarray(levels).transform(
        (size, size), Image.Transform.EXTENT, box, Image.Resampling.BILINEAR
    )
    return view.convert("RGB")


def _jpeg(picture: Image.Image) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=92, subsampling=0)
    return buffer.getvalue()
