"""Makes docs/images from the built-in samples, by using the dock. On a server, run it under xvfb-run."""

import os
import tempfile
from pathlib import Path

import numpy as np
from hands import Hands
from PIL import Image
from qtpy.QtTest import QTest

PICTURES = Path(__file__).resolve().parents[1] / "docs" / "images"


def screenshot(hands: Hands) -> Image.Image:
    """The canvas and the dock."""
    hands.settle()
    QTest.qWait(300)  # line widths follow a zoom late
    hands.settle()
    window = Image.fromarray(hands.viewer.screenshot(canvas_only=False, flash=False)).convert("RGB")
    corner = hands.canvas.mapTo(hands.window, hands.canvas.rect().topLeft())
    height = hands.viewer.window._qt_viewer.height()  # with the sliders of a stack
    box = np.array([corner.x(), corner.y(), hands.window.width(), corner.y() + height])
    return window.crop(tuple(box * hands.window.devicePixelRatioF()))


def photograph(hands: Hands, name: str) -> None:
    """In few colours, to keep the file small."""
    screenshot(hands).quantize(128, Image.Quantize.MAXCOVERAGE, kmeans=1, dither=Image.Dither.NONE).save(
        PICTURES / f"{name}.png", optimize=True
    )


def tutorial(hands: Hands, root: Path) -> None:
    from napari_aam.samples import sample
    from napari_aam.viewer.sample_data import write_examples

    rings, dock = sample("ring"), hands.handle
    dock.open(write_examples(rings, root / "scans", annotated=0))
    hands.viewer.scene.camera.zoom *= 1.6
    for tool, path in zip(("Outline", "Hole"), rings[0].shape.paths, strict=True):
        hands.press(tool)
        hands.draw(rings[0].shape.along(path)[:: 1 + path.hole])
    photograph(hands, "outline")

    hands.key("Y")
    points, truth = dock.shapes[0].points, rings[1].shape.points
    gaps = np.linalg.norm(points[:, None] - truth, axis=2)
    worst = gaps.min(axis=1).argmax()
    hands.drag(points[worst], truth[gaps[worst].argmin()])
    hands.work.editing.select(0)
    photograph(hands, "correct")

    for _ in range(3):
        hands.key("Y")
    hands.press("Run all")
    hands.pick(hands.dock.steps["Review"].table, 0)
    photograph(hands, "review")

    hands.dock.steps["Measure"].measurements.kind.value = "Mean thickness"
    hands.press("Define")
    for path in dock.shapes[0].paths:
        hands.click(dock.shapes[0].along(path)[:2].mean(axis=0))
    photograph(hands, "measure")
    hands.press("Draw on the image")

    hands.viewer.theme = "light"
    step = hands.dock.steps["Train"]
    for button in ("Modes of variation", "Plots and runs"):
        hands.press(button)
    step.evaluation.kind.value = "Variance explained"
    hands.press("Plot")
    step.modes.sliders[0].value = 1.5
    photograph(hands, "train")
    hands.viewer.theme = "dark"


def search(hands: Hands) -> None:
    from napari_aam.viewer.launch import start_demo

    start_demo(hands.dock)
    hands.settle()
    hands.viewer.scene.camera.zoom *= 1.45
    photograph(hands, "plugin")


def volumes(hands: Hands, root: Path) -> None:
    from napari_aam.samples import sample
    from napari_aam.viewer.sample_data import write_volumes

    kidneys, dock, work = sample("kidney", 4), hands.handle, hands.work.volumes
    dock.open(write_volumes(kidneys, root / "kidneys", labelled=0))
    labels = kidneys[0].labels
    slices = np.flatnonzero(labels.any(axis=(1, 2)))
    chosen = [*slices[:-1:2], slices[-1]]
    dock.volumes.paint(labels * np.isin(np.arange(len(labels)), chosen)[:, None, None])
    hands.press("Paint")
    work.canvas.go_to((chosen[len(chosen) // 2], 0, 0))
    photograph(hands, "volume-paint")

    hands.press("Fill between slices")
    hands.key("Y")
    _, voxels = work.canvas.handles
    furthest = voxels[voxels[:, 2].argmin()]
    hands.drag(furthest, furthest - (0, 0, 1))
    photograph(hands, "volume-correct")

    hands.key("Y")
    hands.viewer.dims.ndisplay = 3
    hands.viewer.scene.camera.angles = (20, 30, 0)
    hands.viewer.scene.camera.zoom *= 1.3
    hands.dock.show_step("Train")
    if not hands.dock.steps["Train"].modes.isVisible():
        hands.press("Modes of variation")
    hands.dock.steps["Train"].modes.sliders[0].value = 1.5
    photograph(hands, "volume-modes")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(NAPARI_CONFIG="", NAPARI_AAM_HOME=scratch)  # before napari reads them
        import napari

        PICTURES.mkdir(exist_ok=True)
        hands = Hands(napari.Viewer(), (1200, 680))
        tutorial(hands, Path(scratch))
        search(hands)
        volumes(hands, Path(scratch))
        hands.viewer.close()


if __name__ == "__main__":
    main()
