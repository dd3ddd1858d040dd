"""A volume's landmarks: which are placed, and their names."""

from magicgui.widgets import LineEdit

from napari_aam.engine.errors import AamError
from napari_aam.viewer.widgets.panel import Panel, row, tooltip
from napari_aam.viewer.widgets.table_view import Table


class LandmarksFold(Panel):
    def build(self) -> None:
        volumes, attempt = self.work.volumes, self.session.attempt
        self.table = Table(
            ["Landmark (click to go there)", "Placed"], lambda at: attempt(volumes.show_landmark, at)
        )
        self.table.setFixedHeight(130)
        self.name = LineEdit(tooltip=tooltip("Type a name for the selected landmark, and press Enter."))
        self.name.native.setPlaceholderText("New name")
        self.name.native.returnPressed.connect(lambda: attempt(self._rename))
        self.add(
            self.table,
            row(
                self.button(
                    "New landmark",
                    "Add one to every volume, and click its place here.",
                    volumes.editing.add_landmark,
                ),
                self.button(
                    "Missing (M)",
                    "Drop the selected landmark, or skip the next.",
                    volumes.editing.mark_missing,
                ),
                self.button("Remove", "Remove the selected landmark from every volume.", self._remove),
            ),
            self.name,
        )

    def refresh(self) -> None:
        super().refresh()
        editing = self.work.volumes.editing
        present, landmarks = editing.specimen.shape.present, editing.template.landmarks
        rows = [
            (at, f"{at + 1}  {one.name}", "yes" if present[at : at + 1].any() else "no")
            for at, one in enumerate(landmarks)
        ]
        self.table.fill(rows, self.work.editing.point)

    def _selected(self) -> str:
        landmarks, point = self.work.volumes.editing.template.landmarks, self.work.editing.point
        if point is None or point >= len(landmarks):
            raise AamError("Select a landmark in the list first.")
        return landmarks[point].id

    def _rename(self) -> None:
        self.session.need_project().edit_template().rename(self._selected(), self.name.value)
        self.name.value = ""

    def _remove(self) -> None:
        self.session.need_project().edit_template().remove(self._selected())
