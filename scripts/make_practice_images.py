"""Writes the synthetic images that the manual's pages, pictures and tests use.

Run it as `python scripts/make_practice_images.py practice`. Points are (row, column).
"""

import sys
from pathlib import Path

import numpy as np
import shapely
import tifffile
from PIL import Image, ImageDraw
from scipy import ndimage
from scipy.interpolate import CubicSpline

import napari_aam as aam
from napari_aam.samples import brushes as d
from napari_aam.viewer.sample_data import write_examples, write_volumes

# The wing's margin clockwise from the hinge, and then the places where its veins meet.
WING = np.array([
    (-9, -104), (-27, -60), (-39, -14), (-42, 35), (-32, 79), (-8, 103), (15, 98), (35, 71), (46, 30),
    (46, -20), (33, -60), (15, -84), (8, -104),
    (-10, -66), (-10, -32), (1, -30), (9, 14), (28, 8), (0, -100), (-24, 10), (11, -52),
], float)  # fmt: skip
MARGIN, CROSS_VEIN = 13, [16, 17]
VEINS = [(18, 1), (13, 19, 4), (18, 13, 14, 5), (18, 15, 16, 6), (18, 20, 17, 8), (14, 15), (16, 17)]
LANDMARKS = [1, 4, 5, 6, 8, 17, 16, 15, 14, 13]
SCALE_BAR = ((240, 20), (240, 70))  # 0.5 mm
FRAMES = 16  # of one heartbeat


def wing(number: int, is_treated: bool) -> aam.Example:
    """A fly's wing. The treatment moves its outer cross vein towards the tip."""
    rng = np.random.default_rng([1, number])
    corners = WING + rng.normal(0, 1, WING.shape)
    corners[CROSS_VEIN] += is_treated * np.array([1, 7])
    corners = d.random_placement(rng, degrees=12, amplitude=1.2)(corners * 0.95)
    margin = d.spline(corners[:MARGIN])
    image = 0.93 - 0.1 * d.glow(rng.uniform(0, 256, 2), 200)
    d.paint(image, d.cover(margin), 0.72 + 0.03 * d.noise(rng, 0.7) + 0.015 * d.noise(rng, 12))
    for line, width in [(margin[: len(margin) // 2], 1.3), *((curve(corners[[*v]]), 1.1) for v in VEINS)]:
        d.paint(image, d.cover(shapely.get_coordinates(shapely.LineString(line).buffer(width).exterior)), 0.3)
    photo = Image.fromarray(d.to_bytes(d.blur(image, 0.7) + 0.012 * d.noise(rng)))
    pen = ImageDraw.Draw(photo)
    pen.line([end[::-1] for end in SCALE_BAR], fill=0, width=3)
    pen.text((27, 225), "0.5 mm", fill=0)
    return aam.Example(f"wing{number:02}", np.asarray(photo), aam.Shape(corners[LANDMARKS]))


def curve(corners: np.ndarray) -> np.ndarray:
    along = np.r_[0, np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum()]
    return CubicSpline(along, corners, bc_type="natural")(np.linspace(0, along[-1], 30))


def wings() -> dict[str, aam.Example]:
    return {f"{'treated' if n > 8 else 'control'}/wing{n:02}.png": wing(n, n > 8) for n in range(1, 17)}


def heartbeat() -> tuple[np.ndarray, aam.Shape]:
    """The frames, in which the sample's heart contracts and relaxes, and the first frame's outlines."""
    [ring], rng = aam.sample("ring", 1), np.random.default_rng(2)
    centre = ring.shape.points.mean(axis=0)
    outer, inner = (
        np.linalg.norm(ring.shape.along(path) - centre, axis=1).mean() for path in ring.shape.paths
    )
    spokes = np.stack([d.ROWS, d.COLUMNS]) - centre[:, None, None]
    radii, at_rest = np.hypot(*spokes), np.array([0, inner, outer, 2 * outer, 2 * d.SIZE])
    frames = []
    for squeeze in np.sin(np.pi * np.arange(FRAMES) / FRAMES) ** 2:
        source = np.interp(radii, at_rest * (1 - squeeze * np.array([0, 0.25, 0.08, 0, 0])), at_rest)
        frame = ndimage.map_coordinates(ring.image / 255, centre[:, None, None] + spokes * source / radii)
        frames.append(d.to_bytes(frame + 0.012 * d.noise(rng)))
    return np.stack(frames), ring.shape


def cell_channels(number: int, is_treated: bool) -> tuple[np.ndarray, list[np.ndarray]]:
    """Two channels, and the nuclei's outlines. The treatment drives the second stain into the nuclei."""
    rng = np.random.default_rng([3, number])
    stain, reporter = np.zeros((2, d.SIZE, d.SIZE))
    centres = np.mgrid[48:209:80, 48:209:80].reshape(2, -1).T + rng.uniform(-14, 14, (9, 2))
    outlines = []
    for centre in centres:
        pose = d.turned(rng.uniform(0, 360), rng.uniform(0.9, 1.1), centre)
        outlines.append(pose.apply(d.spline(d.blob(rng, (0, 0), (13, 18), 0.04), 48)))
        body = d.blur(d.cover(pose.apply(d.spline(d.blob(rng, (0, 0), (26, 34), 0.13)))), 2.5)
        nucleus, level = d.cover(outlines[-1]), rng.uniform(0.8, 1.2)
        d.paint(stain, nucleus, rng.uniform(0.55, 0.75) + 0.07 * d.noise(rng, 1.2))
        d.paint(reporter, body, level * (0.18 if is_treated else 0.4) * (1 + 0.15 * d.noise(rng, 2)))
        d.paint(reporter, nucleus, level * (0.6 if is_treated else 0.2))
    image = [d.blur(channel, 0.8) + 0.04 + 0.015 * d.noise(rng) for channel in (stain, reporter)]
    return (np.clip(image, 0, 1) * 4095).astype(np.uint16), outlines


def new_file(root: Path, name: str) -> Path:
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    return root / name


def write_imagej(file: Path, pixels: np.ndarray, pixel_size: float, **metadata) -> None:
    tifffile.imwrite(file, pixels, imagej=True, resolution=(1 / pixel_size,) * 2, metadata=metadata)


def write(root: Path) -> None:
    """Annotations lie apart from the three jobs' images, which so open with nothing done."""
    for number, (name, example) in enumerate(wings().items()):
        Image.fromarray(example.image).save(file := new_file(root, f"wings/{name}"))
        if number % 8 < 2:
            aam.write_shapes(new_file(root, f"wing-landmarks/{example.name}.tps"), example.shape, file)

    notes = [f"wing{number:02},{'female' if number % 2 else 'male'}\n" for number in range(1, 17)]
    (root / "wing-notes.csv").write_text("".join(["image,sex\n", *notes]), "utf-8")

    frames, outlines = heartbeat()
    write_imagej(file := new_file(root, "heart/beat.tif"), frames, 0.8, axes="TYX", unit="mm", finterval=0.05)
    aam.write_shapes(new_file(root, "heart-outlines/beat.zip"), outlines, file, planes=[0])

    for number in range(1, 7):
        pixels, nuclei = cell_channels(number, number > 3)
        file = new_file(root, f"cells/{'treated' if number > 3 else 'control'}/well{number}.tif")
        write_imagej(file, pixels, 0.5, axes="CYX", unit="um")
        if number == 1:
            labels = sum(label * (d.cover(nucleus) > 0.5) for label, nucleus in enumerate(nuclei, 1))
            tifffile.imwrite(new_file(root, "cell-masks/well1.tif"), np.asarray(labels, np.uint8))

    rings, rng = aam.sample("ring", 5), np.random.default_rng(4)
    write_examples(rings, root / "scans", annotated=3)
    for ring in rings[:3]:
        shaky = ring.shape.with_points(ring.shape.points + rng.normal(0, 0.5, ring.shape.points.shape))
        aam.write_shapes(new_file(root, f"from-ben/{ring.name}.asf"), shaky, root / f"scans/{ring.name}.png")
    write_volumes(aam.sample("kidney", 3), root / "kidneys", labelled=2)


if __name__ == "__main__":
    if len(sys.argv) != 2 or Path(sys.argv[1]).exists():
        sys.exit("Name a new folder, as in: python scripts/make_practice_images.py practice")
    write(Path(sys.argv[1]))
