"""Widgets side by side, on as many lines as a narrow dock needs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from qtpy.QtCore import QEvent, QSize, Qt
from qtpy.QtWidgets import QComboBox, QSizePolicy, QWidget

GAP = 4  # screen pixels between widgets, and between lines
LEAST_WIDTH = 60  # screen pixels, for a widget that would shrink to nothing, such as a label that wraps


class WrappingRow(QWidget):
    """Each widget gets its share of its line, and never less than it needs to show its text."""

    def __init__(self, widgets: Sequence[QWidget], shares: Sequence[int] = ()) -> None:
        super().__init__()
        self._shares = dict(zip(widgets, shares or [1] * len(widgets), strict=True))
        for widget in widgets:
            is_hidden = widget.isHidden() and widget.testAttribute(
                Qt.WidgetAttribute.WA_WState_ExplicitShowHide
            )
            if isinstance(widget, QComboBox):  # whose choices may come later
                widget.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
            widget.setParent(self)
            widget.setHidden(is_hidden)
        policy = QSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)

    def heightForWidth(self, width: int) -> int:
        return max((top + height for _, _, top, _, height in self._places(width)), default=0)

    def minimumSizeHint(self) -> QSize:
        return QSize(LEAST_WIDTH, self.sizeHint().height())

    def sizeHint(self) -> QSize:
        width = sum(_needed_width(widget) + GAP for widget in self._shown())
        return QSize(width, max((_height(widget, 10_000) for widget in self._shown()), default=0))

    def event(self, event: Any) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:  # a widget was shown or hidden, or its text changed
            self.updateGeometry()
        if event.type() in (QEvent.Type.LayoutRequest, QEvent.Type.Resize, QEvent.Type.Show):
            for widget, *place in self._places(self.width()):
                widget.setGeometry(*place)
        return super().event(event)

    def _shown(self) -> list[QWidget]:
        return [widget for widget in self._shares if not widget.isHidden()]

    def _places(self, width: int) -> list[tuple[QWidget, int, int, int, int]]:
        """Each widget with its left, top, width and height."""
        places, top = [], 0
        for line in _lines(self._shown(), width):
            widths = _widths(
                [min(_needed_width(one), width) for one in line], [self._shares[one] for one in line], width
            )
            heights, left = list(map(_height, line, widths)), 0
            for widget, wide, high in zip(line, widths, heights, strict=True):
                places.append((widget, left, top + (max(heights) - high) // 2, wide, high))
                left += wide + GAP
            top += max(heights) + GAP
        return places


def _needed_width(widget: QWidget) -> int:
    if widget.sizePolicy().horizontalPolicy() == QSizePolicy.Policy.Ignored:
        return LEAST_WIDTH
    hint = widget.sizeHint() if isinstance(widget, QComboBox) else widget.minimumSizeHint()
    return min(max(hint.width(), widget.minimumWidth()), widget.maximumWidth())


def _height(widget: QWidget, width: int) -> int:
    wanted = widget.heightForWidth(width) if widget.hasHeightForWidth() else widget.sizeHint().height()
    return min(max(wanted, widget.minimumHeight()), widget.maximumHeight())


def _lines(widgets: list[QWidget], width: int) -> list[list[QWidget]]:
    """The fewest lines that fit, with the widgets spread evenly over them."""
    for count in range(1, len(widgets)):
        parts = np.array_split(np.arange(len(widgets)), count)
        lines = [[widgets[place] for place in part] for part in parts]
        if all(sum(_needed_width(widget) + GAP for widget in line) - GAP <= width for line in lines):
            return lines
    return [[widget] for widget in widgets]


def _widths(needs: list[int], shares: list[int], width: int) -> list[int]:
    """What each needs, and the spare room to those that have less than their share."""
    room = width - GAP * (len(needs) - 1)
    wanting = np.maximum(room * np.divide(shares, sum(shares) or 1) - needs, 0)
    return (needs + (room - sum(needs)) * wanting / (wanting.sum() or 1)).astype(int).tolist()
