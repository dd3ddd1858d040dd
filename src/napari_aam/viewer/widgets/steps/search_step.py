"""Step 4: search the image or the volume on show, and watch."""

from functools import partial
from typing import Any

from napari_aam.engine.settings import SearchSettings
from napari_aam.viewer.widgets.panel import Fold, Panel, row
from napari_aam.viewer.widgets.replay_controls import ReplayControls
from napari_aam.viewer.widgets.settings_form import project_form


class SearchStep(Panel):
    def build(self) -> None:
        tracking = "Track stack", "Follow the result through the stack's planes, or the folder's images."
        self._lay_out(self.work.searching, "image", "Look only inside a box that you drag.", tracking)

    def _lay_out(self, searching: Any, noun: str, box_tip: str, tracking: tuple[str, str]) -> None:
        """`noun` is what is searched. `tracking` has the text and the tip of that option."""
        self.replay = ReplayControls(searching.replay)
        self.use = self.button(
            "Use this result", f"Replace your work on this {noun}. Undo brings it back.", searching.use_result
        )
        self.settings = project_form(self.session, SearchSettings, "search_settings")
        self.add(
            row(
                self.button("Search", f"Look through the whole {noun}.", searching.search),
                self.tool(
                    "From click",
                    "Look near a place that you click.",
                    "click",
                    partial(self._pick_up, "click"),
                ),
                self.tool("In box", box_tip, "box", partial(self._pick_up, "box")),
                self.button(
                    "From shape", f"Start from the shape on this {noun}.", searching.search_from_shape
                ),
            ),
            row(
                self.toggle(
                    "All objects",
                    f"Find every object in each {noun}: here, in proposals and in Run all.",
                    lambda: bool(self.session.project and self.session.project.all_objects),
                    lambda chosen: setattr(self.session.need_project(), "all_objects", chosen),
                ),
                self.option(*tracking, searching, "tracks"),
                self.option(
                    f"Add to {noun}",
                    f"Keep the objects that this {noun} has, and add the result.",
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


class VolumeSearchStep(SearchStep):
    def build(self) -> None:
        tracking = "Track in time", "Follow the result through the file's other time points."
        box_tip = "Look only inside a box that you drag, on all slices."
        self._lay_out(self.work.volumes.searching, "volume", box_tip, tracking)
