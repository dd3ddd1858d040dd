"""Step 6: the numbers that the study is about."""

from napari_aam.viewer.widgets.folds.agreement_fold import AgreementFold
from napari_aam.viewer.widgets.folds.groups_fold import GroupsFold
from napari_aam.viewer.widgets.folds.series_fold import SeriesFold
from napari_aam.viewer.widgets.measurements_panel import MeasurementsPanel
from napari_aam.viewer.widgets.panel import Panel


class MeasureStep(Panel):
    def build(self) -> None:
        self.measurements = MeasurementsPanel(self.work)
        self.measurements.box.setContentsMargins(0, 0, 0, 0)
        self.add(self.measurements)
        self._folds.append(self.measurements)
        self.series = self.add_fold("Over time and slices", SeriesFold)
        self.groups = self.add_fold("Groups", GroupsFold)
        self.agreement = self.add_fold("Agreement of raters", AgreementFold)
        self.box.addStretch()
