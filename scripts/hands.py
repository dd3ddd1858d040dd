"""A user's hands on a real window, for the viewer's tests, its benchmarks and the manual's pictures."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QAbstractButton, QApplication, QTableView

LEFT = Qt.MouseButton.LeftButton


class Hands:
    """Positions are in the image's pixels, and land within one screen pixel."""

    def __init__(self, viewer: Any, size: tuple[int, int] = (1366, 768)) -> None:
        from napari_aam.viewer.widgets.dock import dock_of  # late, so that a benchmark can time it

        self.viewer, self.window = viewer, viewer.window._qt_window
        self.canvas = viewer.window._qt_viewer.canvas.native
        self.window.resize(*size)
        self.dock = dock_of(viewer)
        self.work, self.handle = self.dock.work, self.dock.handle
        QTest.qWaitForWindowExposed(self.window)

    def resize_dock(self, width: int) -> None:
        self.window.resizeDocks([self.dock.parent()], [width], Qt.Orientation.Horizontal)
        self.settle()

    def settle(self) -> None:
        """Until nothing runs, and the last search has been replayed."""
        self.work.session.jobs.wait(
            lambda: self.work.replay.is_playing or self.work.volumes.searching.replay.is_playing
        )
        QApplication.processEvents()

    def wait_until(self, is_done: Callable[[], Any]) -> None:
        while not is_done():
            QTest.qWait(1)
        QApplication.processEvents()

    def press(self, text: str, settle: bool = True) -> None:
        """Click the button, box or fold with this text, opening its step and scrolling to it."""
        [button] = [
            one
            for one in self.dock.findChildren(QAbstractButton)
            if one.text().lstrip("▸▾ ") == text and not one.autoExclusive()
        ]
        for title, step in self.dock.steps.items():
            if step.isAncestorOf(button):
                self.dock.show_step(title)
                self.settle()
                self.dock.tabs.currentWidget().ensureWidgetVisible(button)
        assert button.isVisible(), f"{text} is folded away"
        assert button.isEnabled(), f"{text} is disabled"
        QTest.mouseClick(button, LEFT, pos=QPoint(10, button.height() // 2))
        if settle:
            self.settle()

    def pick(self, table: QTableView, row: int) -> None:
        index = table.model().index(row, 0)
        table.scrollTo(index)
        QTest.mouseClick(table.viewport(), LEFT, pos=table.visualRect(index).center())
        self.settle()

    def key(self, name: str, *modifiers: str) -> None:
        held = Qt.KeyboardModifier.NoModifier
        for modifier in modifiers:
            held |= getattr(Qt.KeyboardModifier, f"{modifier}Modifier")
        QTest.keyClick(self.canvas, getattr(Qt.Key, f"Key_{name}"), held)
        self.settle()

    def on_screen(self, position: Any) -> QPoint:
        """In a volume, `position` is (slice, row, column)."""
        layer, camera = (
            self.work.volumes.canvas.image_layer or self.work.canvas.image_layer,
            self.viewer.scene.camera,
        )
        world = np.array(layer.data_to_world([0] * (layer.ndim - len(position)) + list(position)))
        world = world[np.subtract(self.viewer.dims.displayed, self.viewer.dims.ndim)]
        offset = (world - camera.center[-len(world) :]) * camera.zoom
        if len(world) == 3:
            up = np.array(camera.up_direction)
            offset = -offset @ up, offset @ np.cross(camera.view_direction, up)
        y, x = offset
        return QPoint(round(x + self.canvas.width() / 2), round(y + self.canvas.height() / 2))

    def move(self, position: Any) -> None:
        QTest.qWait(12)  # vispy drops moves that come within 10 ms
        QTest.mouseMove(self.canvas, self.on_screen(position))
        time.sleep(0.006)  # napari may hold a move back for 5 ms
        QApplication.processEvents()

    def click(self, position: Any) -> None:
        """With no move before it, as from a pen or a busy machine."""
        QTest.mouseClick(self.canvas, LEFT, pos=self.on_screen(position))
        self.settle()

    def draw(self, corners: Any, finish: bool = True) -> None:
        for corner in corners:
            self.click(corner)
        if finish:
            QTest.mouseDClick(self.canvas, LEFT, pos=self.on_screen(corners[-1]))
            QTest.mouseRelease(self.canvas, LEFT, pos=self.on_screen(corners[-1]))
            self.settle()

    @contextmanager
    def holding(self, start: Any, end: Any = None) -> Iterator[None]:
        self.move(start)
        QTest.mousePress(self.canvas, LEFT, pos=self.on_screen(start))
        yield
        QTest.mouseRelease(self.canvas, LEFT, pos=self.on_screen(start if end is None else end))
        self.settle()

    def drag(self, start: Any, end: Any, on_the_way: Callable[[], Any] = bool) -> None:
        with self.holding(start, end):
            for position in np.linspace(start, end, 4)[1:]:
                self.move(position)
                on_the_way()
