"""A plot in the dock, drawn in the background in the theme's colours."""

from typing import Any

import napari
from napari.utils.theme import get_theme
from qtpy.QtCore import Signal
from qtpy.QtGui import QImage, QPixmap
from qtpy.QtWidgets import QLabel, QSizePolicy

from napari_aam.viewer.controllers import plots
from napari_aam.viewer.controllers.session import Session

HEIGHT = 190  # screen pixels


class PlotView(QLabel):
    clicked = Signal(float, float)  # x and y, in the plot's own units

    def __init__(self, viewer: napari.Viewer, session: Session) -> None:
        super().__init__()
        self.viewer, self._job = viewer, session.job()
        self.plot: plots.Plot | None = None
        self._draw: plots.Draw | None = None
        self._rendered: tuple = ()
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setFixedHeight(HEIGHT)
        self.setScaledContents(True)

    def show_plot(self, draw: plots.Draw | None) -> None:
        """Call this on every refresh: it draws again only for another `draw`, theme or size."""
        self._draw = draw
        self.setVisible(draw is not None)
        ink, size = get_theme(self.viewer.theme).text.as_hex(), (max(200, self.width()), self.height())
        if draw is not None and (draw, ink, size) != self._rendered:
            self._rendered, sharpness = (draw, ink, size), self.devicePixelRatioF()
            self._job.start(lambda _: plots.render(draw, size, sharpness, ink), self._take)

    def resizeEvent(self, event: Any) -> None:
        self.show_plot(self._draw)

    def mousePressEvent(self, event: Any) -> None:
        if self.plot:
            place = event.position()
            self.clicked.emit(*self.plot.value_at(place.x() / self.width(), place.y() / self.height()))

    def _take(self, plot: plots.Plot) -> None:
        self.plot, (height, width, _) = plot, plot.pixels.shape
        image = QImage(plot.pixels.tobytes(), width, height, QImage.Format.Format_RGBA8888).copy()
        self.setPixmap(QPixmap.fromImage(image))
