"""Step 4: search the image on show, and watch."""

from functools import partial
from typing import Any

from magicgui.widgets import Slider

from napari_aam.engine.settings import SearchSettings
from napari_aam.viewer.widgets.panel import Fold, Panel, row, show_value, text_label
from napari_aam.viewer.widgets.settings_form import SettingsForm

_OVERLAYS = {
    "shape": "The shape at each step.",
    "texture": "The model's own picture of the object, warped onto the image.",
    "candidates": "The first guesses, from blue (poor) to yellow (good). Click one to continue from it.",
    "residual": "Where the image differs from the model's texture.",
    "uncertainty": "A circle of each point's expected error.",
}


class SearchStep(Panel):
    def build(self) -> None:
        work = self.work
        searching, replay = work.searching, work.replay
        self.steps = self.on_change(Slider(min=0, max=1, readout=False, tooltip="The steps"), replay.scrub)
        self.replay = self.button("Replay", "Watch the last search again.", replay.play)
        self.result = text_label()
        self.use = self.button(
            "Use this result", "Replace your work on this image. Undo brings it back.", searching.use_result
        )
        self.settings = SettingsForm(
            self.session, "search_settings", SearchSettings, list(SearchSettings.model_fields)
        )
        overlays = [
            self.toggle(
                name.capitalize(),
                tip,
                partial(replay.overlays.__getitem__, name),
                partial(replay.show_overlay, name),
            )
            for name, tip in _OVERLAYS.items()
        ]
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
            row(self.steps, self.replay, shares=(3, 1)),
            self.result,
            self.use,
            row(*overlays[:3]),
            row(*overlays[3:], text_label()),
            Fold("Settings", self.settings),
        )
        self.box.addStretch()

    def refresh(self) -> None:
        super().refresh()
        replay, last = self.work.replay, self.work.replay.last
        self.steps.enabled = self.replay.enabled = bool(last and last.steps)
        with self.steps.changed.blocked():
            self.steps.max = max(1, len(last.steps) if last else 0)
        show_value(self.steps, replay.position)
        self.use.visible = replay.is_unused
        self.result.setText(self._describe())
        self.settings.refresh()

    def set_current(self, is_current: bool) -> None:
        super().set_current(is_current)
        if not is_current:
            self.work.replay.put_away()

    def _describe(self) -> str:
        replay, last = self.work.replay, self.work.replay.last
        if last is None:
            return "No search on this image yet."
        if step := replay.step:
            return f"Step {replay.position + 1} of {len(last.steps)}: {step.stage}"
        if last.is_running:
            return "Searching…"
        if len(last.fits) != 1:
            return f"Found {len(last.fits)} objects."
        fit = last.fits[0]
        remarks = ", mirrored" * fit.mirrored + ", needs review" * bool(fit.needs_review)
        return f"Confidence {fit.confidence:.2f}{remarks}."

    def _pick_up(self, tool: Any) -> None:
        self.session.need_model()
        self.work.editing.use(tool)
