"""Step 4 for volumes: search the one on show, and watch."""

from napari_aam.viewer.widgets.steps.search_panel import SearchPanel


class VolumeSearchStep(SearchPanel):
    def build(self) -> None:
        searching, tip = (
            self.work.volumes.searching,
            "Follow the result through the file's other time points.",
        )
        tracking = self.option("Track in time", tip, searching, "tracks")
        self.lay_out(searching, "volume", "Look only inside a box that you drag, on all slices.", tracking)
