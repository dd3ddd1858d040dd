"""Small building blocks of the dock."""

import html
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from magicgui.widgets import CheckBox, ComboBox, PushButton
from qtpy.QtCore import Qt, Signal
from qtpy.QtGui import QPainter
from qtpy.QtWidgets import (
    QBoxLayout,
    QFileDialog,
    QLabel,
    QPushButton,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from napari_aam.viewer.widgets.wrapping_row import WrappingRow

if TYPE_CHECKING:
    from napari_aam.viewer.controllers.session import Session
    from napari_aam.viewer.workflow import Workflow

P = TypeVar("P", bound="Panel")


def native(widget: Any) -> QWidget:
    return getattr(widget, "native", widget)


def tooltip(text: str) -> str:
    """HTML in which the user's text stays text. The paragraph makes it wrap."""
    return f"<p>{html.escape(text)}</p>"


def text_label(text: str = "") -> QLabel:
    """Plain text that wraps, and never widens the dock."""
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    policy = label.sizePolicy()
    policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)
    label.setSizePolicy(policy)
    return label


class ShortLabel(QLabel):
    """One line of plain text. If there is no room for it, its middle is left out."""

    def __init__(self) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def paintEvent(self, event: Any) -> None:
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideMiddle, self.width() - 6)
        QPainter(self).drawText(self.rect().adjusted(3, 0, 0, 0), Qt.AlignmentFlag.AlignVCenter, text)


def row(*widgets: Any, shares: Sequence[int] = ()) -> QWidget:
    return WrappingRow([native(widget) for widget in widgets], shares)


def column(*widgets: Any) -> QWidget:
    _fill(QVBoxLayout(box := QWidget()), widgets)
    return box


def _fill(layout: QBoxLayout, widgets: Sequence[Any]) -> None:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for widget in widgets:
        layout.addWidget(native(widget))


class Fold(QWidget):
    """Widgets under a title that opens and closes them. It starts closed."""

    toggled = Signal(bool)

    def __init__(self, title: str, *widgets: Any) -> None:
        super().__init__()
        self.title, self.content, self.switch = title, column(*widgets), QPushButton()
        self.switch.setStyleSheet("text-align: left; background: transparent; font-weight: bold")
        self.switch.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.switch.clicked.connect(lambda: self.set_open(self.content.isHidden()))
        _fill(QVBoxLayout(self), [self.switch, self.content])
        self.set_open(False)

    def set_open(self, is_open: bool) -> None:
        self.content.setVisible(is_open)
        self.switch.setText(f"{'▾' if is_open else '▸'} {self.title}")
        self.toggled.emit(is_open)


def show_value(widget: Any, value: Any) -> None:
    """Set a widget from the workflow's state, without telling the workflow again."""
    if widget.value != value:
        with widget.changed.blocked():
            widget.value = value


def offer(box: ComboBox, choices: list[tuple[str, Any]]) -> None:
    """Give a box other choices, in this order. What was chosen stays, unless it was None or False."""
    chosen = box.value
    with box.changed.blocked():
        box.choices = []
        box.choices = choices
        if chosen not in (None, False) and chosen in box.choices:
            box.value = chosen


class Controls(QWidget):
    """Widgets that act on a session. `build` makes them, and `refresh` makes them show its state."""

    def __init__(self, session: "Session") -> None:
        super().__init__()
        self.session = session
        self.box = QVBoxLayout(self)
        self.box.setContentsMargins(4, 4, 4, 4)
        self.box.setSpacing(4)
        self._states: list[tuple[Any, Callable[[], Any]]] = []
        self.build()

    def build(self) -> None:
        """A subclass adds its widgets here."""

    def add(self, *widgets: Any, stretch: int = 0) -> None:
        for widget in widgets:
            self.box.addWidget(native(widget), stretch)

    def on_change(
        self, widget: Any, action: Callable[[Any], Any], state: Callable[[], Any] | None = None
    ) -> Any:
        widget.changed.connect(lambda value: self.session.attempt(action, value))
        if state:
            self._states.append((widget, state))
        return widget

    def button(self, text: str, tip: str, action: Callable[[], Any]) -> PushButton:
        button = PushButton(text=text, tooltip=tooltip(tip))
        button.native.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # the keys stay with the canvas
        return self.on_change(button, lambda _: action())

    def toggle(
        self, text: str, tip: str, state: Callable[[], bool], action: Callable[[bool], Any]
    ) -> CheckBox:
        return self.on_change(CheckBox(text=text, tooltip=tooltip(tip), value=state()), action, state)

    def option(self, text: str, tip: str, owner: Any, name: str) -> CheckBox:
        return self.toggle(text, tip, lambda: getattr(owner, name), lambda value: setattr(owner, name, value))

    def refresh(self) -> None:
        for widget, state in self._states:
            show_value(widget, state())

    def with_folder(self, title: str, action: Callable[[str], Any]) -> None:
        if folder := QFileDialog.getExistingDirectory(self, title, self._near()):
            action(folder)

    def with_file(self, title: str, kinds: str, action: Callable[[str], Any]) -> None:
        if file := QFileDialog.getOpenFileName(self, title, self._near(), kinds)[0]:
            action(file)

    def with_new_file(self, title: str, name: str, action: Callable[[str], Any]) -> None:
        if file := self.ask_for_new_file(title, name):
            action(file)

    def ask_for_new_file(self, title: str, name: str) -> str:
        kinds = f"*.{name.rpartition('.')[2]}"
        return QFileDialog.getSaveFileName(self, title, f"{self._near()}/{name}", kinds)[0]

    def _near(self) -> str:
        project = self.session.project
        return str(project.images.folder.parent) if project and project.images.folder else "."


class Panel(Controls):
    """A step of the dock, or a fold within one."""

    def __init__(self, work: "Workflow") -> None:
        self.work = work
        self._folds: list[Panel] = []
        self._only: list[tuple[QWidget, bool]] = []
        super().__init__(work.session)

    def add_fold(self, title: str, kind: type[P], planes_only: bool = False) -> P:
        """Add a panel under a title that opens and closes it. It is refreshed only while it is open."""
        panel = kind(self.work)
        panel.box.setContentsMargins(0, 0, 0, 0)
        self._folds.append(panel)
        self.add(fold := Fold(title, panel))
        if planes_only:
            self.only_for_planes(fold)
        fold.toggled.connect(lambda: self.session.changed.emit())
        return panel

    def only_for_planes(self, widget: Any) -> Any:
        """The widget, which is hidden while stacks are taken as volumes."""
        self._only.append((native(widget), False))
        return widget

    def only_for_volumes(self, widget: Any) -> Any:
        self._only.append((native(widget), True))
        native(widget).hide()
        return widget

    def tool(self, text: str, tip: str, tool: Any, pick_up: Callable[[], Any] | None = None) -> PushButton:
        """A button that stays down while its tool is in hand, and puts it away when pressed again."""
        editing = self.work.editing
        return self.tool_button(
            text, tip, lambda: editing.tool == tool, pick_up or (lambda: editing.use(tool))
        )

    def tool_button(
        self, text: str, tip: str, is_in_hand: Callable[[], bool], pick_up: Callable[[], Any]
    ) -> PushButton:
        button = self.button(
            text, tip, lambda: self.work.editing.use("adjust") if is_in_hand() else pick_up()
        )
        button.native.setCheckable(True)
        self._states.append((button, is_in_hand))
        return button

    def refresh(self) -> None:
        super().refresh()
        for widget, for_volumes in self._only:
            widget.setVisible(for_volumes == self.session.are_volumes)
        for panel in self._folds:
            if panel.isVisibleTo(self):
                panel.refresh()

    def set_current(self, is_current: bool) -> None:
        """Called when the user turns to this step or away from it."""
        for panel in self._folds:
            panel.set_current(is_current)
