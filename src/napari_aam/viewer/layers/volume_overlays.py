"""Draws a 3D search as it goes, a drag, and the model as its sliders move: on the slice, or in 3D."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from napari_aam.engine.volume.voxels import Volume, grid_affine
from napari_aam.viewer.controllers.replay import Replay
from napari_aam.viewer.controllers.volume_dragging import VolumeDragging
from napari_aam.viewer.layers import sections
from napari_aam.viewer.layers.overlays import Overlays, candidate_colours
from napari_aam.viewer.layers.updating import assign
from napari_aam.viewer.layers.volume_canvas import NO_MESH, NO_VOXELS, VolumeCanvas

_PICTURES = ("texture", "residual")
_POINT, _LANDMARK, _PINNED = "white", "#ffd633", "#ff4040"
_SMALL_DOT, _DOT, _LANDMARK_DOT = 4.2, 6.0, 11.0  # screen pixels
_NUMBERS = {"color": _LANDMARK, "anchor": "upper_left", "size": 10, "blending": "translucent_no_depth"}
_TEXTURE_RANGE = 2.5  # standard deviations of a synthesized texture from grey to white
_THINNING = 8  # in 3D, one of so many of a candidate's points is drawn
_MOST_CANDIDATES = 12  # more would fill the view


@dataclass(frozen=True, eq=False)
class _Scene:
    """One placement of the model, in voxels: its landmarks, each label's mesh, and pictures by their role."""

    landmarks: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    meshes: Sequence[tuple[int, np.ndarray, np.ndarray]] = ()
    pictures: dict[str, tuple[np.ndarray, np.ndarray, int]] = field(default_factory=dict)


class VolumeOverlays:
    """A scene is made on a worker, and late ones are skipped. Moving through the slices only cuts it anew."""

    def __init__(
        self, canvas: VolumeCanvas, dragging: VolumeDragging, replay: Replay, modes: Overlays
    ) -> None:
        self.canvas, self.dragging, self.replay, self.modes = canvas, dragging, replay, modes
        self.session, self.editing = canvas.session, dragging.editing
        self._job, self._scene = self.session.job(), _Scene()
        self._stands_in = False
        self._label_opacity: float | None = None  # while the labels are out of the way
        delayed = self.session.jobs.delayed
        self._making = delayed(self._make, replay.changed, dragging.changed, modes.modes_changed)
        delayed(self._draw, canvas.view_changed, canvas.canvas.zoomed, self.editing.changed)
        self.session.shown.connect(self._forget)

    def _forget(self) -> None:
        self._job.cancel()
        self._scene = _Scene()
        self._making.start()

    def _make(self) -> None:
        def take(scene: _Scene) -> None:
            self._scene, self._stands_in = scene, stands_in
            self._draw_scene()

        if (volume := self.canvas.volume) is None:
            return
        make, stands_in = self._subject(volume)
        if make is None:
            self._job.cancel()
            take(_Scene())
        else:
            self._job.queue(lambda _: make(), take)

    def _subject(self, volume: Volume) -> tuple[Callable[[], _Scene] | None, bool]:
        """How to make what is to be drawn, and whether it stands in for the object's labels and points."""
        model, replay, search = self.session.volume_model, self.replay, self.replay.last
        if model and self.modes.deviations is not None:
            return partial(_modes, model, volume, self.modes.deviations, self._middle(volume)), True
        posed: Any = replay.step or (
            search.fits[min(self.editing.active, len(search.fits) - 1)] if search and search.fits else None
        )
        if search and posed and (search.steps or replay.overlays["residual"]):
            # A proposal shows no texture: the user is to judge it by the volume's own voxels.
            roles = [role for role in _PICTURES[not search.steps :] if replay.overlays[role]]
            limits = self.canvas.image_layer.contrast_limits  # type: ignore[union-attr]
            make = partial(
                _placed, search.model, volume, posed.points, replay.overlays["shape"], roles, limits
            )
            return make, bool(replay.step) or replay.is_unused
        if model and self.dragging.has_surface:
            return partial(_placed, model, volume, self.dragging.points, True, (), (0, 1)), False
        return None, False

    def _middle(self, volume: Volume) -> np.ndarray:
        """The middle of the slice on show, in the world."""
        middle = (np.array(volume.size) - 1) / 2
        if cut := self.canvas.cut:
            middle[cut[0]] = cut[1]
        return volume.to_world(middle)

    def _draw_scene(self) -> None:
        for role in _PICTURES:
            picture, layer = self._scene.pictures.get(role), self.canvas.existing(role)
            if picture or (layer and layer.data is not NO_VOXELS):
                levels, corner, stride = picture or (NO_VOXELS, 0, 1)
                layer, place = self.canvas.layer(role), self.canvas.placement()
                layer.data = levels
                assign(
                    layer,
                    scale=place["scale"] * stride,
                    translate=place["translate"] + place["scale"] * corner,
                )
        self._draw()

    def _draw(self) -> None:
        if (volume := self.canvas.volume) is None:
            return
        cut, meshes = self.canvas.cut, self._scene.meshes
        is_moving = self._stands_in or (self.dragging.is_live and self.dragging.has_surface)
        # Brushed labels are no longer what the model's surface shows, and other objects have no mesh.
        is_whole = not self.dragging.volumes.specimen.drawn and len(self.dragging.volumes.specimens) < 2
        shows_mesh = bool(meshes) and cut is None and (is_moving or is_whole)
        self._draw_surface(meshes if shows_mesh else ())
        self._fade_labels(shows_mesh or (is_moving and not self.replay.is_unused))
        is_searched = bool(self.replay.last and self.replay.last.steps)
        lines = [sections.section(*mesh[1:], *cut) for mesh in meshes if cut and (is_moving or is_searched)]
        self.canvas.draw_lines(lines + self._uncertainty(volume))
        self._draw_candidates(volume)
        self._draw_points(volume)

    def _uncertainty(self, volume: Volume) -> list[np.ndarray]:
        """Around each point on the slice, the circle that holds its true place 9 times in 10."""
        search, cut, lines = self.replay.last, self.canvas.cut, []
        if search and cut and self.replay.overlays["uncertainty"] and not self.replay.step:
            fits: Any = search.fits
            for fit in fits:
                indices, places = sections.on_show(volume.to_voxels(fit.points), volume.size, cut)
                lines.append(sections.rings(places, fit.radius90[indices], volume.spacing, cut[0]))
        return lines

    def _draw_surface(self, meshes: Sequence[tuple[int, np.ndarray, np.ndarray]]) -> None:
        layer, labels = self.canvas.existing("surface"), self.canvas.layer("labels")
        if not meshes:
            if layer and layer.vertices is not NO_MESH[0] and len(layer.vertices) > 3:
                layer.vertex_colors, layer.data = None, NO_MESH
            return
        layer, counts = self.canvas.layer("surface"), [len(mesh[1]) for mesh in meshes]
        starts = np.cumsum([0, *counts[:-1]])
        triangles = np.vstack([mesh[2] + start for mesh, start in zip(meshes, starts, strict=True)])
        vertices = np.vstack([mesh[1] for mesh in meshes])
        colours = np.repeat([labels.get_color(mesh[0]) for mesh in meshes], counts, axis=0)
        if len(vertices) != len(layer.vertices):
            layer.vertex_colors = None
        if not (np.array_equal(vertices, layer.vertices) and np.array_equal(triangles, layer.faces)):
            layer.data = vertices, triangles, np.ones(len(vertices))
        assign(layer, vertex_colors=colours)

    def _fade_labels(self, is_faded: bool) -> None:
        """Through their opacity, since only the user is to hide or show a layer."""
        layer = self.canvas.layer("labels")
        if is_faded and self.editing.tool == "adjust":
            self._label_opacity = layer.opacity or self._label_opacity
            assign(layer, opacity=0)
        elif self._label_opacity is not None:
            self._label_opacity, layer.opacity = None, self._label_opacity

    def _draw_candidates(self, volume: Volume) -> None:
        found: Any = () if self.modes.deviations is not None else self.replay.visible_candidates
        ranked = sorted(found, key=lambda one: one.score)[-_MOST_CANDIDATES:]
        cut = self.canvas.cut
        dots = [
            one.points if cut or len(one.points) <= 10 * _THINNING else one.points[::_THINNING]
            for one in ranked
        ]
        parts = [sections.on_show(volume.to_voxels(points), volume.size, cut)[1] for points in dots]
        self.canvas.candidates = [(one.points, part) for one, part in zip(ranked, parts, strict=True)]
        colours = np.repeat(
            candidate_colours([one.score for one in ranked]), [len(part) for part in parts], axis=0
        )
        places = np.concatenate([np.empty((0, 3)), *parts])
        self.canvas.draw("candidates", places, face_color=colours, size=_SMALL_DOT * self.canvas.screen_pixel)

    def _draw_points(self, volume: Volume) -> None:
        """In the 3D view and during a drag, only the landmarks and the pinned points are drawn."""
        dragging, cut = self.dragging, self.canvas.cut
        count = len(dragging.volumes.specimen.shape.landmarks)
        voxels = volume.to_voxels(dragging.points[: count if self.editing.tool != "adjust" else None])
        if self._stands_in:
            voxels, count = self._scene.landmarks, len(self._scene.landmarks)
        indices, places = sections.on_show(voxels, volume.size, cut)
        self.canvas.handles = (indices[:0], places[:0]) if self._stands_in else (indices, places)
        has_pins = not self._stands_in and dragging.volumes.specimen.confidence is not None
        is_pinned = np.isin(indices, list(dragging.pins) if has_pins else [])
        is_large = (indices < count) | is_pinned
        drawn = is_large | (bool(cut) and not dragging.is_live)
        colours = np.where(is_pinned, _PINNED, np.where(indices < count, _LANDMARK, _POINT))[drawn].tolist()
        sizes = np.where(is_large, _LANDMARK_DOT, _DOT)[drawn] * self.canvas.screen_pixel
        gap = " " * (2 if cut else 6)  # in 3D, napari centres a text on its point
        numbers = [f"{gap}{index + 1}" if index < count else "" for index in indices[drawn]]
        text = _NUMBERS | {"string": {"array": numbers, "default": ""}}
        self.canvas.draw("points", places[drawn], face_color=colours, size=sizes, text=text)


def _placed(
    model: Any, volume: Volume, points: np.ndarray, has_shape: bool, roles: Sequence[str], limits: Any
) -> _Scene:
    meshes = (
        [(one.label, volume.to_voxels(one.vertices), one.triangles) for one in model.surfaces(points)]
        if has_shape
        else []
    )
    overlay, half = roles and model.overlay(volume, points), (limits[1] - limits[0]) / 4
    ranges = {"texture": limits, "residual": (-half, half)}
    pictures = {role: sections.on_grid(getattr(overlay, role), volume, ranges[role]) for role in roles}
    return _Scene(volume.to_voxels(points[: len(model.landmark_names) * has_shape]), meshes, pictures)


def _modes(model: Any, volume: Volume, deviations: Sequence[float], middle: np.ndarray) -> _Scene:
    points, texture = model.synthesize(deviations)
    scene = _placed(model, volume, points + middle, True, (), (0, 1))
    moved = Volume(texture.data, grid_affine(middle, 1) @ texture.affine)
    scene.pictures["texture"] = sections.on_grid(moved, volume, (-_TEXTURE_RANGE, _TEXTURE_RANGE))
    return scene
