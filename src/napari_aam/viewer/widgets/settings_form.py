"""Widgets for settings, made from their pydantic declarations."""

from collections.abc import Callable
from typing import Any, Literal, TypeVar, get_args, get_origin

from magicgui.widgets import CheckBox, ComboBox, Container, FloatSpinBox, SpinBox
from psygnal import Signal
from pydantic.fields import FieldInfo
from qtpy.QtCore import QRegularExpression
from qtpy.QtGui import QRegularExpressionValidator
from qtpy.QtWidgets import QFormLayout, QLineEdit, QWidget

from napari_aam.engine.settings import Settings
from napari_aam.viewer.controllers.session import Session
from napari_aam.viewer.widgets.panel import show_value, tooltip

# Where an optional range starts when it is switched on, and the limits of its two boxes.
_RANGES = {"angles": ((-30.0, 30.0), (-360, 360), 5.0), "scales": ((0.8, 1.25), (0.02, 50), 0.05)}
S = TypeVar("S", bound=Settings)


class SettingsForm(QWidget):
    """Every field of some settings. `read` gives them as they are now, if there are any yet."""

    def __init__(
        self, session: Session, kind: type[S], read: Callable[[], S | None], write: Callable[[S], None]
    ) -> None:
        super().__init__()
        self.session = session
        self._read: Callable[[], Any] = read
        self._write: Callable[[Any], None] = write
        self.fields: dict[str, Any] = {}
        layout = QFormLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setVerticalSpacing(3)
        layout.setRowWrapPolicy(QFormLayout.RowWrapPolicy.WrapLongRows)
        for name, field in kind.model_fields.items():
            widget = self.fields[name] = _widget_for(name, field)
            widget.tooltip = tooltip(field.description or "")
            widget.changed.connect(self._setter(name))
            layout.addRow(name.replace("_", " ").capitalize(), widget.native)

    def refresh(self) -> None:
        settings = self._read()
        self.setEnabled(settings is not None)
        if settings is not None:
            for name, widget in self.fields.items():
                show_value(widget, getattr(settings, name))

    def _setter(self, name: str) -> Callable[[], None]:
        def store() -> None:
            self._write(self._read().updated(**{name: self.fields[name].value}))

        return lambda: self.session.attempt(store)


def project_form(session: Session, kind: type[Settings], attribute: str) -> SettingsForm:
    """A form for the project's "train_settings" or "search_settings"."""
    return SettingsForm(
        session,
        kind,
        lambda: getattr(session.project, attribute, None),
        lambda settings: setattr(session.need_project(), attribute, settings),
    )


class _OptionalRange(Container):
    def __init__(self, start: tuple[float, float], limits: tuple[float, float], step: float) -> None:
        self._limited = CheckBox(text="only")
        self._ends = [_spin_box(FloatSpinBox, end, *limits, step) for end in start]
        super().__init__(widgets=[self._limited, *self._ends], layout="horizontal", labels=False)
        self.margins = (0, 0, 0, 0)

    @property
    def value(self) -> tuple[float, ...] | None:
        return tuple(end.value for end in self._ends) if self._limited.value else None

    @value.setter
    def value(self, value: tuple[float, float] | None) -> None:
        self._limited.value = value is not None
        for end, number in zip(self._ends, value or (), strict=False):
            end.value = number


class _ChannelList:
    """Numbers from 1, as everywhere in the dock. They count once they are typed to the end."""

    changed = Signal()

    def __init__(self) -> None:
        self.native = QLineEdit()
        self._value: tuple[int, ...] | None = None
        self.native.setPlaceholderText("learn which")
        self.native.setToolTip(tooltip("The channels to search, counted from 1, such as 1, 3."))
        self.native.setValidator(QRegularExpressionValidator(QRegularExpression(r"([1-9]\d?([, ]+|$))*")))
        self.native.editingFinished.connect(self._take)

    @property
    def value(self) -> tuple[int, ...] | None:
        return self._value

    @value.setter
    def value(self, channels: tuple[int, ...] | None) -> None:
        self._value = channels
        self.native.setText(", ".join(str(channel + 1) for channel in channels or ()))

    def _take(self) -> None:
        numbers = self.native.text().replace(",", " ").split()
        self.value = tuple(sorted({int(number) - 1 for number in numbers})) or None
        self.changed.emit()


def _widget_for(name: str, field: FieldInfo) -> Any:
    if name == "channels":
        return _ChannelList()
    kinds = (field.annotation, *get_args(field.annotation))
    if choices := next((get_args(kind) for kind in kinds if get_origin(kind) is Literal), None):
        off = [("none", None)] if type(None) in kinds else []
        return ComboBox(choices=off + [(choice, choice) for choice in choices], value=field.default)
    if field.annotation is bool:
        return CheckBox(value=field.default)
    if field.annotation not in (int, float):
        return _OptionalRange(*_RANGES[name])
    low, high = (
        next(getattr(rule, end) for rule in field.metadata if hasattr(rule, end)) for end in ("ge", "le")
    )
    if field.annotation is int:
        return _spin_box(SpinBox, field.default, low, high, 1)
    return _spin_box(FloatSpinBox, field.default, low, high, 0.01)


def _spin_box(kind: type, value: float, low: float, high: float, step: float) -> Any:
    box = kind(value=value, min=low, max=high, step=step)
    box.native.setKeyboardTracking(False)  # else each digit typed would retrain
    return box
