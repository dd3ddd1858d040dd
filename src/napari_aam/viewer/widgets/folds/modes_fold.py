"""Sliders along the model's modes of variation."""

from magicgui.widgets import Container, FloatSlider

from napari_aam.viewer.widgets.panel import Panel, row, show_value

SLIDERS = 5


class ModesFold(Panel):
    def build(self) -> None:
        work = self.work
        self.sliders = [
            FloatSlider(
                value=0, min=-3, max=3, step=0.1, label=f"Mode {n + 1}", tooltip="Standard deviations"
            )
            for n in range(SLIDERS)
        ]
        for slider in self.sliders:
            self.on_change(slider, lambda _: self._show(True))
        form = Container(widgets=self.sliders)
        form.margins = (0, 0, 0, 0)
        shown = self.toggle(
            "Show",
            "Draw the model itself over the image.",
            lambda: work.overlays.deviations is not None,
            self._show,
        )
        export = self.button("Export animation…", "A GIF that swings through each mode.", self._export)
        self.add(
            form,
            row(
                shown,
                self.button("Mean", "Put every slider back to 0.", self._reset),
                self.only_for_planes(export),
            ),
        )

    @property
    def count(self) -> int:
        model = self.session.any_model
        return min(SLIDERS, len(model.variance_explained.get("combined", ()))) if model else 0

    def refresh(self) -> None:
        super().refresh()
        for number, slider in enumerate(self.sliders):
            if slider.native.isHidden() == (number < self.count):
                slider.visible = number < self.count

    def _show(self, shown: bool) -> None:
        self.session.need_any_model()
        self.work.overlays.show_modes(
            [slider.value for slider in self.sliders[: self.count]] if shown else None
        )

    def _reset(self) -> None:
        for slider in self.sliders:
            show_value(slider, 0)
        self._show(True)

    def _export(self) -> None:
        self.session.need_model()
        self.with_new_file("Export the modes", "modes.gif", self.work.training.export_animation)
