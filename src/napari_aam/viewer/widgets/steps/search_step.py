"""Step 4: search the image on show, and watch."""

from functools import partial
from typing import Any

from napari_aam.engine.settings import SearchSettings
from napari_aam.viewer.widgets.panel import Fold, Panel, row
from napari_aam.viewer.widgets.replay_controls import ReplayControls
from napari_aam.viewer.widgets.settings_form import project_form


class SearchStep(Panel):
    def build(self) -> None:
        work = self.work
        searching = work.searching
        self.replay = ReplayControls(work.replay)
        self.use = self.button(
            "Use this result", "Replace your work on this image. Undo brings it back.", searching.use_result
        )
        self.settings = project_form(self.session, SearchSettings, "search_settings")
        self.add(
            row(
                self.button("Search", "Look over the whole image.", searching.search),
                self.tool(
                    "From click",
                    "Look near a place that you click.",
                    "click",
                    partial(self._pick_up, "click"),
                ),
                self.tool(
                    "In box", "Look only inside a box that you drag.", "box", partial(self._pick_up, "box")
                ),
                self.button("From shape", "Start from the shape on this image.", searching.search_from_shape),
            ),
            row(
                self.toggle(
                    "All objects",
                    "Find every object on an image: here, in proposals and in Run all.",
                    lambda: bool(self.session.project and self.session.project.all_objects),
                    lambda chosen: setattr(self.session.need_project(), "all_objects", chosen),
                ),
                self.option(
                    "Track stack",
                    "Follow the result through the stack's planes, or the folder's images.",
                    work.tracker,
                    "is_on",
                ),
                self.option(
                    "Add to image",
                    "Keep the objects that this image has, and add the result.",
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
        self.use.visible = self.work.replay.is_unused
        self.replay.refresh()
        self.settings.refresh()

    def set_current(self, is_current: bool) -> None:
        super().set_current(is_current)
        if not is_current:
            self.work.replay.put_away()

    def _pick_up(self, tool: Any) -> None:
        self.session.need_model()
        self.work.editing.use(tool)
