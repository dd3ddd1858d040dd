"""Does the manual's jobs in the dock for their pictures, and films the README's animation.

On a server, run it under xvfb-run. Name jobs, such as `cells loop`, to make only those.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from hands import Hands
from make_pictures import PICTURES, photograph, screenshot
from PIL import Image, ImageDraw, ImageFont

CAPTION_HEIGHT = 44  # screen pixels


def open_folder(hands: Hands, folder: Path) -> None:
    """With edge features, so that the pictures need no download."""
    project = hands.handle.open(folder)
    project.train_settings = project.train_settings.updated(features="edges")


def landmarks(hands: Hands, root: Path) -> None:
    from make_practice_images import SCALE_BAR, wings

    dock, truth = hands.handle, wings()
    open_folder(hands, root / "wings")
    hands.press("Pixel size")
    hands.press("Draw along a scale bar")
    hands.drag(*SCALE_BAR)
    fold = hands.dock.steps["Images"].pixel_size
    fold.number.value, fold.unit.value = "0.5", "mm"
    photograph(hands, "landmarks-scale")
    hands.press("Set")

    hands.viewer.scene.camera.zoom *= 1.1
    hands.press("Landmarks")
    hands.draw(truth[dock.key.image].shape.points, finish=False)
    photograph(hands, "landmarks-click")
    hands.key("Y")
    for name in ("control/wing02.png", "treated/wing09.png", "treated/wing10.png"):
        dock.go_to(name)
        correct_worst(hands, truth[name].shape.points)
        hands.key("Y")
    hands.press("Run all")
    hands.press("Groups")
    groups = hands.dock.steps["Measure"].groups
    hands.wait_until(lambda: groups.picture.plot)
    hands.settle()
    hands.dock.tabs.currentWidget().ensureWidgetVisible(groups.summary, 0, 0)
    photograph(hands, "landmarks-groups")
    hands.press("Groups")


def correct_worst(hands: Hands, truth: np.ndarray) -> None:
    points = hands.handle.shapes[0].points
    worst = np.linalg.norm(points - truth, axis=1).argmax()
    hands.drag(points[worst], truth[worst])


def series(hands: Hands, root: Path) -> None:
    from make_practice_images import FRAMES, heartbeat

    dock, (_, outlines) = hands.handle, heartbeat()
    open_folder(hands, root / "heart")
    hands.viewer.scene.camera.zoom *= 1.6
    for tool, path in zip(("Outline", "Hole"), outlines.paths, strict=True):
        hands.press(tool)
        hands.draw(outlines.along(path)[:: 1 + path.hole])
    hands.key("Y")
    dock.go_to(("beat.tif", 0))
    hands.press("Track stack")
    hands.press("From shape")
    dock.go_to(("beat.tif", FRAMES // 2))
    photograph(hands, "series-track")
    hands.press("Over time and slices")
    fold = hands.dock.steps["Measure"].series
    hands.wait_until(lambda: fold.column.choices)
    fold.column.value = "path2_area"
    photograph(hands, "series-plot")
    hands.press("Over time and slices")


def cells(hands: Hands, root: Path) -> None:
    from make_practice_images import cell_channels

    _, nuclei = cell_channels(1, is_treated=False)
    open_folder(hands, root / "cells")
    hands.press("Channels")
    hands.press("Search channel 1")
    for nucleus in nuclei[:3]:
        hands.press("Outline")
        hands.draw(nucleus[::4])
    hands.dock.show_step("Images")
    photograph(hands, "cells-outline")
    hands.key("Y")
    hands.press("Run all")
    table = hands.dock.steps["Review"].table
    hands.pick(table, next(at for at, row in enumerate(table.rows) if row[1].startswith("treated")))
    photograph(hands, "cells-review")


def loop(hands: Hands, root: Path) -> None:
    """Outline, proposal, correct, accept, run all."""
    from napari_aam.samples import sample
    from napari_aam.viewer.sample_data import write_examples

    frames: list[tuple[Image.Image, str, int]] = []
    bones, dock = sample("bone"), hands.handle

    def film(caption: str, milliseconds: int) -> None:
        frames.append((screenshot(hands), caption, milliseconds))

    open_folder(hands, write_examples(bones, root / "bones", annotated=0))
    hands.viewer.scene.camera.zoom *= 1.3
    hands.press("Outline")
    corners = bones[0].shape.points[::2]
    for pair in corners[:-2].reshape(-1, 2, 2):
        hands.draw(pair, finish=False)
        film("1. Outline the first image, and accept it", 220)
    hands.draw(corners[-2:])
    film("1. Outline the first image, and accept it", 1200)

    hands.key("Y")
    film("2. The next image opens with a proposal", 1800)
    points, truth = dock.shapes[0].points, bones[1].shape
    gaps = np.linalg.norm(points[:, None] - truth.points[::2], axis=2).min(axis=1)
    start = points[gaps.argmax()]
    end = truth.points[np.linalg.norm(truth.points - start, axis=1).argmin()]
    with hands.holding(start, end):
        for place in np.linspace(start, end, 4):
            hands.move(place)
            film("3. Drag any point that is off", 300)
    film("3. Drag any point that is off", 1000)
    for _ in range(2):
        hands.key("Y")
        film("4. Accept. The model learns from each image", 1100)

    hands.press("Run all")
    for row in range(3):
        hands.pick(hands.dock.steps["Review"].table, row)
        film("5. Run all, and check the least confident results", 1200)
    save_animation(frames, PICTURES / "loop.gif")


def save_animation(frames: list[tuple[Image.Image, str, int]], file: Path) -> None:
    """All frames share one palette, so that a GIF stores only what changes."""
    pictures = []
    for window, caption, _ in frames:
        picture = Image.new("RGB", (window.width, window.height + CAPTION_HEIGHT), "#4a63d0")
        picture.paste(window, (0, CAPTION_HEIGHT))
        font = ImageFont.load_default(CAPTION_HEIGHT // 2)
        ImageDraw.Draw(picture).text((14, CAPTION_HEIGHT // 2), caption, "white", font, anchor="lm")
        pictures.append(picture)
    palette = Image.fromarray(np.vstack(pictures[::3])).quantize(224, Image.Quantize.MAXCOVERAGE, kmeans=1)
    first, *rest = (picture.quantize(palette=palette, dither=Image.Dither.NONE) for picture in pictures)
    first.save(file, save_all=True, append_images=rest, duration=[frame[2] for frame in frames], loop=0)


def main() -> None:
    jobs = {job.__name__: job for job in (landmarks, series, cells, loop)}
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(NAPARI_CONFIG="", NAPARI_AAM_HOME=scratch)  # before napari reads them
        import make_practice_images
        import napari

        make_practice_images.write(root := Path(scratch) / "practice")
        hands = Hands(napari.Viewer(), (1200, 680))
        for name in sys.argv[1:] or jobs:
            jobs[name](hands, root)
        hands.viewer.close()


if __name__ == "__main__":
    main()
