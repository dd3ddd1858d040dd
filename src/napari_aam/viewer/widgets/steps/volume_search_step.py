"""Step 4 for volumes: search the one on show, and watch."""

from functools import partial
from typing import Any

from napari_aam.engine.settings import SearchSettings
from napari_aam.viewer.widgets.panel import Fold, Panel, row
from napari_aam.viewer.widgets.replay_controls import ReplayControls
from napari_aam.viewer.widgets.settings_form import project_form


class VolumeSearchStep(Panel):
    def build(self) -> None:
        searching = self.work.volumes.searching
        self.replay = ReplayControls(searching.replay)
        self.use = self.button(
            "Use this result", "Replace your work on this volume. Undo brings it back.", searching.use_result
        )
        self.settings = project_form(self.session, SearchSettings, "search_settings")
        self.add(
            row(
                self.button("Search", "Look through the whole volume.", searching.search),
                self.tool(
                    "From click",
                    "Look near a place that you click on a slice.",
                    "click",
                    partial(self._pick_up, "click"),
                ),
                self.tool(
                    "In box",
                    "Look only inside a box that you drag, on all slices.",
                    "box",
                    partial(self._pick_up, "box"),
                ),
                self.button(
                    "From shape", "Start from this volume's labels or landmarks.", searching.search_from_shape
                ),
            ),
            row(
                self.toggle(
                    "All objects",
                    "Find every object in a volume: here, in proposals and in Run all.",
                    lambda: bool(self.session.project and self.session.project.all_objects),
                    lambda chosen: setattr(self.session.need_project(), "all_objects", chosen),
                ),
                self.option(
                    "Track in time",
                    "Follow the result through the file's other time points.",
                    searching,
                    "tracks",
                ),
                self.option(
                    "Add to volume",
                    "Keep this volume's objects, and add the result.",
                    searching,
                    "adds_object",
                ),
            ),
            self.use,
            self.replay,
            Fold("Settings", self.settings),
        )
        self.box.addStretch()

    def refresh(self) -> None:
        super().refresh()
        self.use.visible = self.replay.replay.is_unused
        self.replay.refresh()
        self.settings.refresh()

    def set_current(self, is_current: bool) -> None:
        super().set_current(is_current)
        if not is_current:
            self.replay.replay.put_away()

    def _pick_up(self, tool: Any) -> None:
        self.session.need_any_model()
        self.work.editing.use(tool)
