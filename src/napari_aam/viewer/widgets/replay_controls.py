"""The outcome of the last search, a slider through its steps, and what is drawn of them."""

from functools import partial

from magicgui.widgets import Slider

from napari_aam.viewer.controllers.replay import Replay
from napari_aam.viewer.widgets.panel import Controls, Fold, row, show_value, text_label

_OVERLAYS = {
    "shape": "The shape at each step.",
    "texture": "The model's own picture of the object, warped onto the image.",
    "candidates": "The first guesses, from blue (poor) to yellow (good). Click one to continue from it.",
    "residual": "Where the image differs from the model's texture.",
    "uncertainty": "A circle of each point's expected error.",
}


class ReplayControls(Controls):
    def __init__(self, replay: Replay) -> None:
        self.replay = replay
        super().__init__(replay.session)

    def build(self) -> None:
        replay = self.replay
        self.box.setContentsMargins(0, 0, 0, 0)
        self.steps = self.on_change(Slider(min=0, max=1, readout=False, tooltip="The steps"), replay.scrub)
        self.again = self.button("Replay", "Watch the last search again.", replay.play)
        self.result = text_label()
        overlays = [
            self.toggle(
                name.capitalize(),
                tip,
                partial(replay.overlays.__getitem__, name),
                partial(replay.show_overlay, name),
            )
            for name, tip in _OVERLAYS.items()
        ]
        self.add(self.result, row(self.steps, self.again, shares=(3, 1)), Fold("Overlays", row(*overlays)))

    def refresh(self) -> None:
        super().refresh()
        replay, last = self.replay, self.replay.last
        self.steps.enabled = self.again.enabled = bool(last and last.steps)
        with self.steps.changed.blocked():
            self.steps.max = max(1, len(last.steps) if last else 0)
        show_value(self.steps, replay.position)
        self.result.setText(self._describe())

    def _describe(self) -> str:
        replay, last = self.replay, self.replay.last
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
        why = fit.reasons if self.session.project is None or replay.is_unused else ()  # else the dock says it
        return " ".join([f"Confidence {fit.confidence:.2f}{remarks}.", *why])
