"""The last message, and the progress of whatever runs in the background."""

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QProgressBar

from napari_aam.viewer.controllers.jobs import timer
from napari_aam.viewer.widgets.panel import Controls, ShortLabel, row, text_label, tooltip

LONGEST_MESSAGE = 300  # characters; the rest is in the tooltip
TICK_MS = 100  # between looks at a job's progress


class StatusBar(Controls):
    def build(self) -> None:
        self.box.setContentsMargins(0, 0, 0, 0)
        self.message, self.activity = text_label(), ShortLabel()
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.progress = QProgressBar()  # magicgui's runs the event loop whenever its value is set
        self.cancel = self.button("Cancel", "Stop what is running.", self._cancel)
        self.add(self.message, row(self.activity, self.progress, self.cancel, shares=(4, 2, 1)))
        self._ticker = timer(self._show_jobs, TICK_MS, repeats=True)
        self.session.closed.connect(lambda: self._ticker.stop())

    def refresh(self) -> None:
        session = self.session
        problem = session.project.save_problem if session.project else ""
        message = problem or session.message
        self.message.setText(message if len(message) < LONGEST_MESSAGE else f"{message[:LONGEST_MESSAGE]}…")
        self.message.setToolTip(tooltip(message))
        self.message.setVisible(bool(message))
        style = "border-left: 3px solid #e5484d; padding-left: 4px" if problem or session.error else ""
        if style != self.message.styleSheet():
            self.message.setStyleSheet(style)
        self._show_jobs()

    def _show_jobs(self) -> None:
        job = next((job.state for job in reversed(self.session.jobs.running) if job.title), None)
        self.cancel.enabled = job is not None
        self.progress.setTextVisible(bool(job and job.total))
        self.activity.setText(job.activity or f"{job.title}…" if job else "Ready")
        shown = (job.total, min(job.done, job.total)) if job else (1, 0)
        if shown != (self.progress.maximum(), self.progress.value()):
            self.progress.setUpdatesEnabled(False)  # or Qt paints the window now, and again when idle
            self.progress.setMaximum(shown[0])
            self.progress.setValue(shown[1])
            self.progress.setUpdatesEnabled(True)
        if job is None:
            self._ticker.stop()
        elif not self._ticker.isActive():
            self._ticker.start()

    def _cancel(self) -> None:
        for job in [job for job in self.session.jobs.running if job.title]:
            job.cancel()
