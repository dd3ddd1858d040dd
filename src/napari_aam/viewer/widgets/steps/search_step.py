"""Step 4: search the image on show, and watch."""

from napari_aam.viewer.widgets.steps.search_panel import SearchPanel


class SearchStep(SearchPanel):
    def build(self) -> None:
        tip = "Follow the result through the stack's planes, or the folder's images."
        tracking = self.option("Track stack", tip, self.work.tracker, "is_on")
        self.lay_out(self.work.searching, "image", "Look only inside a box that you drag.", tracking)
