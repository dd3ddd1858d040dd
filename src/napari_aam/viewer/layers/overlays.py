"""Draws a search as it goes, and the model as its mode sliders move."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from psygnal import Signal

from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.search.fit import Candidate, Fit
from napari_aam.viewer.controllers.editing import Editing
from napari_aam.viewer.controllers.replay import Replay
from napari_aam.viewer.layers import lines
from napari_aam.viewer.layers.canvas import NapariCanvas

POOR, GOOD = np.array([0.25, 0.35, 1.0, 0.7]), np.array([1.0, 0.95, 0.2, 1.0])


class Overlays:
    """`deviations`, while not None, puts the synthesized model in the place of the search."""

    modes_changed = Signal()

    def __init__(self, canvas: NapariCanvas, editing: Editing, replay: Replay) -> None:
        self.canvas, self.editing, self.replay, self.session = canvas, editing, replay, canvas.session
        self._painting = self.session.job()
        self.deviations: Sequence[float] | None = None
        self._drawn_candidates: Any = ()
        self.timer = self.session.jobs.delayed(self.redraw, canvas.zoomed, self.modes_changed)
        for signal in (replay.changed, self.session.shown):
            signal.connect(lambda: self.show_modes(None))
        self.session.model_changed.connect(self._make_layers)

    def show_modes(self, deviations: Sequence[float] | None) -> None:
        self.deviations = deviations
        self.modes_changed.emit()

    def redraw(self) -> None:
        """A texture is painted on a worker, and its frame drawn when it arrives. Late frames are skipped."""
        plane, model, replay = self.session.plane, self.session.model, self.replay
        search, step, deviations = replay.last, replay.step, self.deviations
        pixels = plane.pixels if plane else None
        if deviations is not None and model and pixels is not None:
            self._painting.queue(
                lambda _: model.synthesize(deviations), lambda made: self._draw_modes(pixels, *made)
            )
            return
        posed: Sequence[Any] = [step] if step else search.fits if search else ()
        draw = partial(self._draw_search, posed, replay.visible_candidates)
        if search and pixels is not None and posed and self._pictures():
            one = posed[min(self.editing.active, len(posed) - 1)]
            self._painting.queue(lambda _: search.model.overlay(pixels, one.shape, one.parameters), draw)
        else:
            self._painting.cancel()
            draw(None)

    def _pictures(self) -> list[str]:
        """A proposal shows no texture: the user is to judge it by the image's own pixels."""
        search, shown = self.replay.last, self.replay.overlays
        roles = ("texture", "residual") if search and search.steps else ("residual",)
        return [role for role in roles if shown[role]]

    def _draw_search(self, posed: Sequence[Any], candidates: Sequence[Candidate], overlay: Any) -> None:
        """`posed` is one step, or the finished fits."""
        shown, fits = self.replay.overlays, [one for one in posed if isinstance(one, Fit)]
        is_step = len(fits) < len(posed)
        apart = is_step or self.replay.is_unused  # else the annotation's own outline shows the result
        self.editing.hide(is_step)
        shapes = [one.shape for one in posed] if apart and shown["shape"] else []
        self.canvas.draw_lines("search", lines.shape_lines(shapes, 5 * self.canvas.screen_pixel))
        self._draw_candidates(candidates)
        circles = [lines.rings(fit.shape.points, fit.uncertainty) for fit in fits if shown["uncertainty"]]
        self.canvas.draw_lines("uncertainty", np.concatenate([lines.NO_LINES, *circles]))
        for role in ("texture", "residual"):
            if overlay and role in self._pictures():
                self.canvas.draw_picture(role, getattr(overlay, role), overlay.origin, overlay.step)
            else:
                self.canvas.draw_picture(role, None)

    def _draw_modes(self, pixels: np.ndarray, shape: Shape, overlay: Any) -> None:
        centre = np.array(pixels.shape[:2]) / 2
        self.editing.hide(True)
        self._draw_candidates(())
        self.canvas.draw_lines("uncertainty", lines.NO_LINES)
        self.canvas.draw_picture("residual", None)
        self.canvas.draw_picture("texture", overlay.texture, centre + overlay.origin, overlay.step)
        placed = shape.with_points(shape.points + centre)
        self.canvas.draw_lines("search", lines.shape_lines([placed], 5 * self.canvas.screen_pixel))

    def _draw_candidates(self, candidates: Sequence[Candidate]) -> None:
        if candidates is not self._drawn_candidates:
            self._drawn_candidates = candidates
            found, colours = candidate_lines(candidates, 4 * self.canvas.screen_pixel)
            # Lines beyond the image would change the viewer's extent, and so redraw every layer.
            ends, plane = np.cumsum(found, axis=1), self.session.plane
            size = plane.pixels.shape[:2] if plane and plane.pixels is not None else (0, 0)
            inside = ((ends >= 0) & (ends <= np.subtract(size, 1))).all(axis=(1, 2))
            self.canvas.draw_lines("candidates", found[inside], colours[inside])

    def _make_layers(self) -> None:
        """Make the search's layers in advance and one at a time, since each takes longer than a frame."""
        missing = [
            role
            for role in ("outline", "shadow", "search", "candidates", "texture")
            if not self.canvas.existing(role)
        ]
        if missing and self.session.model and self.canvas.image_layer and self.editing.tool == "adjust":
            self.canvas.layer(missing[0])
            self.session.jobs.post(self._make_layers)


def candidate_lines(candidates: Sequence[Candidate], mark: float) -> tuple[np.ndarray, np.ndarray]:
    """The lines and each line's colour, from blue for the worst fit to yellow for the best, on top."""
    ranked = sorted(candidates, key=lambda candidate: candidate.score)
    parts = [lines.shape_lines([candidate.shape], mark) for candidate in ranked]
    colours = np.repeat(
        candidate_colours([one.score for one in ranked]), [len(part) for part in parts], axis=0
    )
    return np.concatenate([lines.NO_LINES, *parts]), colours


def candidate_colours(scores: Sequence[float]) -> np.ndarray:
    """(n, 4), from blue for the worst fit to yellow for the best."""
    shares = 1 - (np.max(scores) - scores) / (np.ptp(scores) or 1) if scores else np.empty(0)
    return POOR + shares[:, None] * (GOOD - POOR)
