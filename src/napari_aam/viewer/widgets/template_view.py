"""A small numbered drawing of the template on its image, to tell which point is which."""

from contextlib import suppress
from typing import Any

import numpy as np
from qtpy.QtCore import QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QImage, QPainter, QPen
from qtpy.QtWidgets import QWidget

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.distances import diagonal
from napari_aam.engine.geometry.shape import Shape
from napari_aam.project.entry import Key
from napari_aam.project.images import Images
from napari_aam.viewer.controllers.session import Session
from napari_aam.viewer.controllers.shown_plane import contrast_limits
from napari_aam.viewer.layers.annotation_style import PINNED

MARGIN, MOST_NUMBERS, BACKDROP_PIXELS = 20, 16, 400
Backdrop = tuple[QImage, np.ndarray]  # a part of an image, and its two corners there


class TemplateView(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session, self._job = session, session.job()
        self.shape: Shape | None = None
        self.marked: int | None = None
        self.backdrop: Backdrop | None = None
        self._source: tuple = ()
        self.setMinimumHeight(130)
        self.setToolTip("The template: your first accepted shape, which all later ones follow point by point")

    def show_shape(self, shape: Shape | None, key: Key | None, marked: int | None) -> None:
        """`key` is the image that the shape lies on, if any."""
        self.shape, self.marked, project = shape, marked, self.session.project
        if (project, key) != self._source:
            self._source, self.backdrop = (project, key), None
            self._job.cancel()
            if project and key and shape:
                self._job.start(lambda _: _cut_out(project.images, key, shape), self._take)
        self.update()

    def paintEvent(self, event: Any) -> None:
        shape = self.shape
        if shape is None:
            return
        low, high = np.nanmin(shape.points, axis=0), np.nanmax(shape.points, axis=0)
        room = np.array([self.height(), self.width()])
        zoom = ((room - MARGIN * np.array([3, 2])) / np.maximum(high - low, 1e-9)).min()
        shift = np.array([2 * MARGIN - low[0] * zoom, room[1] / 2 - (low[1] + high[1]) / 2 * zoom])
        painter = QPainter(self)
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        if self.backdrop:
            picture, corners = self.backdrop
            painter.setClipRect(self.rect().adjusted(0, MARGIN, 0, 0))  # below the caption
            painter.setOpacity(0.45)  # so that the theme's ink can be read on any image
            painter.drawImage(QRectF(*map(_on_screen, corners * zoom + shift)), picture)
            painter.setOpacity(1)
            painter.setClipping(False)
        self._draw_shape(painter, shape.with_points(shape.points * zoom + shift))
        painter.end()

    def _draw_shape(self, painter: QPainter, shape: Shape) -> None:
        ink = self.palette().color(self.foregroundRole())
        painter.setPen(QPen(ink, 1))
        painter.drawText(self.rect(), Qt.AlignmentFlag.AlignTop, "Which point is which")
        for start, end in shape.segments():
            painter.drawLine(_on_screen(start), _on_screen(end))
        every = -(-len(shape.points) // MOST_NUMBERS)
        numbered = {self.marked, *shape.lone[: 4 * MOST_NUMBERS].tolist()}
        for index in np.flatnonzero(shape.present).tolist():
            spot, is_marked = _on_screen(shape.points[index]), index == self.marked
            painter.setPen(QColor(PINNED) if is_marked else ink)
            painter.setBrush(painter.pen().color())
            painter.drawEllipse(spot, 1.5 + 2.5 * is_marked, 1.5 + 2.5 * is_marked)
            if index in numbered or index % every == 0:
                painter.drawText(spot + QPointF(4, -4), str(index + 1))

    def _take(self, backdrop: Backdrop | None) -> None:
        self.backdrop = backdrop
        self.update()


def _on_screen(point: np.ndarray) -> QPointF:
    return QPointF(point[1], point[0])


def _cut_out(images: Images, key: Key, shape: Shape) -> Backdrop | None:
    with suppress(AamError):  # the training says why an image cannot be read
        pixels, size = images.info(key.image).read(key.plane), diagonal(shape.points)
        box = [np.nanmin(shape.points, axis=0) - size / 8, np.nanmax(shape.points, axis=0) + size / 8]
        (top, left), (bottom, right) = np.clip(box, 0, np.subtract(pixels.shape[:2], 1)).astype(int)
        step = int(size // BACKDROP_PIXELS) + 1
        part = np.atleast_3d(pixels[top : bottom + 1 : step, left : right + 1 : step]).mean(axis=2)
        grey = np.interp(np.nan_to_num(part), contrast_limits(part), (0, 255)).astype(np.uint8)
        height, width = grey.shape
        picture = QImage(grey.tobytes(), width, height, width, QImage.Format.Format_Grayscale8).copy()
        return picture, np.array([(0, 0), grey.shape]) * step + (top, left) - step / 2
    return None
