"""The dock: what to do next, the image's own controls, the steps, and what is running."""

from collections.abc import Callable
from functools import partial
from typing import Any

import napari
from qtpy.QtCore import QCoreApplication, QEvent, QSize, Qt
from qtpy.QtWidgets import QComboBox, QScrollArea, QStackedWidget, QToolButton

from napari_aam.viewer.controllers.editing import PATH_TOOLS
from napari_aam.viewer.handle import Handle
from napari_aam.viewer.widgets.advice import advice
from napari_aam.viewer.widgets.doubts_bar import DoubtsBar
from napari_aam.viewer.widgets.panel import Panel, ShortLabel, row, text_label, tooltip
from napari_aam.viewer.widgets.status_bar import StatusBar
from napari_aam.viewer.widgets.steps.annotate_step import AnnotateStep
from napari_aam.viewer.widgets.steps.images_step import ImagesStep
from napari_aam.viewer.widgets.steps.measure_step import MeasureStep
from napari_aam.viewer.widgets.steps.review_step import ReviewStep
from napari_aam.viewer.widgets.steps.search_step import SearchStep, VolumeSearchStep
from napari_aam.viewer.widgets.steps.train_step import TrainStep
from napari_aam.viewer.widgets.steps.volume_annotate_step import VolumeAnnotateStep
from napari_aam.viewer.widgets.steps.volume_measure_step import VolumeMeasureStep
from napari_aam.viewer.workflow import Workflow

STEPS = {
    "Images": ImagesStep,
    "Annotate": AnnotateStep,
    "Train": TrainStep,
    "Search": SearchStep,
    "Review": ReviewStep,
    "Measure": MeasureStep,
}
VOLUME_STEPS = {"Annotate": VolumeAnnotateStep, "Search": VolumeSearchStep, "Measure": VolumeMeasureStep}
TITLE = "Active Appearance Model"  # as in the Plugins menu
WIDTH, MOST_WIDTH = 390, 440  # screen pixels
NARROW = 360  # screen pixels; in a narrower dock the advice takes a third line
TAB_STYLE = """
QToolButton { background: transparent; border: none; border-bottom: 2px solid gray; border-radius: 0;
              padding: 3px 0 }
QToolButton:checked { background: #4a63d0; border-color: #4a63d0; color: white }
"""


class Dock(Panel):
    """`handle` is the same object that napari's console knows as `aam_dock`."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        # napari hands plugins a proxy, which slows every call and makes `is` fail on layers.
        super().__init__(Workflow(getattr(napari_viewer, "__wrapped__", napari_viewer)))
        self.handle = Handle(self.work)
        self.setMaximumWidth(MOST_WIDTH)
        self._is_closed = False
        self._last_project: object = None
        self._refresher = self.session.jobs.delayed(self.refresh)
        self.session.changed.connect(self._refresh_soon)
        self.session.shown.connect(self._start_at_annotate)
        self._other_steps: dict[str, Panel] = {}  # those for planes or for volumes, whichever are not in use
        self.session.opened.connect(self._swap_steps)
        self._step = self.steps["Images"]
        self.tabs.currentChanged.connect(self._turn_to)
        viewer = self.work.viewer
        events = viewer.layers.events
        view = viewer.dims.events
        for event in (events.inserted, events.removed, viewer.events.theme, view.order, view.ndisplay):
            self.work.canvas.listen(event, self._refresh_soon)
        viewer.update_console({"aam_dock": self.handle})
        if application := QCoreApplication.instance():
            application.aboutToQuit.connect(self.shut_down)
        self.refresh()

    def build(self) -> None:
        keys = self.work.keys.actions
        self.advice, self.position, self.status = text_label(), ShortLabel(), StatusBar(self.session)
        self.advice.setStyleSheet("font-weight: bold")
        self.undo = self.button("Undo", "Ctrl+Z", keys["Control-Z"])
        self.redo = self.button("Redo", "Ctrl+Shift+Z", keys["Control-Shift-Z"])
        self.controls = row(
            self.button("◂ Back", "The previous image (B or Page Up)", keys["B"]),
            self.button("Next ▸", "The next image (N or Page Down)", keys["N"]),
            self.undo,
            self.redo,
            self.button("Accept (Y)", "Keep this image's shapes, learn from them, and move on.", keys["Y"]),
            shares=(1, 1, 1, 1, 2),
        )
        self.tabs, self.steps = QStackedWidget(), {title: step(self.work) for title, step in STEPS.items()}
        for step in self.steps.values():
            area = QScrollArea()
            area.setWidgetResizable(True)
            area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
            area.setWidget(step)
            self.tabs.addWidget(area)
        self._tab_buttons = [_tab_button(title, partial(self.show_step, title)) for title in STEPS]
        self.controls.setStyleSheet("QPushButton { padding: 4px 2px }")
        self.add(self.advice, self.position, self.controls, row(*self._tab_buttons))
        self.add(self.tabs, stretch=1)
        self.doubts = DoubtsBar(self.work)
        self.add(self.doubts, self.status)
        for box in self.findChildren(QComboBox):  # with the focus, N would choose "neighborhood"
            box.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    def show_step(self, title: str) -> None:
        self.tabs.setCurrentIndex(list(STEPS).index(title))

    def refresh(self) -> None:
        session, project = self.session, self.session.project
        self._refresher.stop()
        self.status.refresh()
        self.doubts.refresh()
        self._tab_buttons[self.tabs.currentIndex()].setChecked(True)
        self.advice.setText(advice(self.work))
        self.controls.setEnabled(session.plane is not None)
        self.position.setVisible(session.plane is not None)
        if project and session.plane:
            counts, key = project.counts(), session.plane.key
            done = f"{counts['accepted']} of {counts.total()} accepted"
            self.position.setText(f"{done}  ·  {project.label(key)} is {project.status(key)}")
            self.position.setToolTip(tooltip(project.label(key)))
            self.undo.enabled = project.can_undo or self.work.editing.tool in PATH_TOOLS
            self.redo.enabled = project.can_redo
        self._step.refresh()

    def shut_down(self) -> None:
        """Finish saving and let go of the viewer."""
        if self._is_closed:
            return
        self._is_closed = True
        self.session.changed.disconnect(self._refresh_soon)
        self.session.close()

    def sizeHint(self) -> QSize:
        return QSize(WIDTH, 600)

    def resizeEvent(self, event: Any) -> None:
        """Room is kept for most advice, so that the buttons under it stay where they are."""
        lines = 3 if self.width() < NARROW else 2
        self.advice.setMinimumHeight(lines * self.advice.fontMetrics().lineSpacing() + 8)

    def event(self, event: Any) -> bool:
        """napari takes a widget out of its frame when the user closes it."""
        if event.type() == QEvent.Type.ParentChange and self.parent() is None:
            self._offer_copy_if_unsaved()
            self.shut_down()
        elif event.type() == QEvent.Type.Show and (window := self.window()):
            window.installEventFilter(self)
        return super().event(event)

    def eventFilter(self, watched: Any, event: Any) -> bool:
        """Watches the window, whose closing the user may still call off."""
        if event.type() == QEvent.Type.Close:
            self._offer_copy_if_unsaved()
        elif event.type() == QEvent.Type.DeferredDelete:
            self.shut_down()
        return False

    def _offer_copy_if_unsaved(self) -> None:
        """Before closing: if no disk of the project takes the last changes, ask for one that does."""
        while not self._is_closed and not self.session.save_now():
            title = "Your last changes are not saved. Save a copy elsewhere"
            if not (file := self.ask_for_new_file(title, self.session.need_project().images.project_file)):
                return
            self.session.attempt(self.session.need_project().save_copy, file)
            if not self.session.error:
                return

    def _turn_to(self, index: int) -> None:
        self._step.set_current(False)
        self._step = list(self.steps.values())[index]
        self._step.set_current(True)
        self._refresh_soon()

    def _swap_steps(self) -> None:
        """Three steps have other controls for volumes, which are only built when they are needed."""
        if isinstance(self.steps["Annotate"], VolumeAnnotateStep) == self.session.are_volumes:
            return
        for title, kind in VOLUME_STEPS.items():
            area: Any = self.tabs.widget(list(STEPS).index(title))
            step = self._other_steps.get(title) or kind(self.work)
            self._other_steps[title], self.steps[title] = area.takeWidget(), step
            area.setWidget(step)
        self._turn_to(self.tabs.currentIndex())

    def _start_at_annotate(self) -> None:
        """A project without any work starts at the drawing tools."""
        project = self.session.project
        if project is not self._last_project and project and self.session.plane:
            self._last_project = project
            if project.images.folder and not project.accepted():
                self.show_step("Annotate")

    def _refresh_soon(self, *_: Any) -> None:
        self._refresher.start()


def _tab_button(title: str, show: Callable[[], None]) -> QToolButton:
    """Buttons can wrap onto a second line, whereas a tab bar would hide the last steps."""
    button = QToolButton()
    button.setText(title)
    button.setCheckable(True)
    button.setAutoExclusive(True)
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    button.setStyleSheet(TAB_STYLE)
    button.clicked.connect(lambda: show())
    return button


def dock_of(viewer: napari.Viewer) -> Dock:
    """The viewer's dock, which is opened if need be."""
    docks = [widget for widget in viewer.window.dock_widgets.values() if isinstance(widget, Dock)]
    return docks[0] if docks else viewer.window.add_plugin_dock_widget("napari-aam", TITLE)[1]
