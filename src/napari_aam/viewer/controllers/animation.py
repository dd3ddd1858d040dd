"""The model's modes of variation as an animated GIF."""

import io
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw

from napari_aam.engine.errors import AamError
from napari_aam.engine.progress import Progress, silent
from napari_aam.io.files import FileName, write_atomically

if TYPE_CHECKING:
    from napari_aam.engine.model import Model

SIZE, FRAMES, MODES, SWING = 400, 24, 3, 2.5


def write_animation(model: "Model", file: FileName, progress: Progress = silent) -> None:
    """Each of the first modes swings in turn between -SWING and +SWING standard deviations."""
    count = min(MODES, len(model.variance_explained.get("combined", ())))
    if not count:
        raise AamError("A model from one example has no modes. Accept another image first.")
    swing = SWING * np.sin(np.linspace(0, 2 * np.pi, FRAMES, endpoint=False))
    moments = [(mode, deviation) for mode in range(count) for deviation in swing]
    extremes = [model.synthesize(side * axis)[0].points for axis in np.eye(count) for side in (-SWING, SWING)]
    zoom = 0.44 * SIZE / np.abs(extremes).max()
    frames = []
    for done, (mode, deviation) in enumerate(moments):
        progress(done, len(moments), "Drawing the modes")
        shape, overlay = model.synthesize(deviation * np.eye(count)[mode])
        shrink = 1 / (zoom * overlay.step)
        top, left = 0.5 - SIZE / 2 * shrink - np.array(overlay.origin) / overlay.step
        texture = Image.fromarray(overlay.texture).transform(
            (SIZE, SIZE), Image.Transform.AFFINE, (shrink, 0, left, 0, shrink, top), Image.Resampling.BILINEAR
        )
        frame = Image.alpha_composite(Image.new("RGBA", texture.size, "black"), texture)
        pen, placed = ImageDraw.Draw(frame), shape.with_points(shape.points * zoom + SIZE / 2)
        for segment in placed.segments():
            pen.line(segment[:, ::-1].ravel().tolist(), "yellow")
        for row, column in placed.points[placed.lone]:
            pen.ellipse((column - 2, row - 2, column + 2, row + 2), "yellow")
        pen.text((6, 6), f"mode {mode + 1}: {deviation:+.1f} sd", "white")
        frames.append(frame.convert("RGB"))
    stream = io.BytesIO()
    frames[0].save(stream, "GIF", save_all=True, append_images=frames[1:], duration=70, loop=0)
    write_atomically(file, stream.getvalue())
