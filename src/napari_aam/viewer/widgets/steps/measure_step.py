"""Step 6: the numbers that the study is about."""

from napari_aam.viewer.widgets.panel import Panel


class MeasureStep(Panel):
    def build(self) -> None:
        self.box.addStretch()
