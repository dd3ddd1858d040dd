"""Each image's pixel size and its source, and the ways to set it."""

from magicgui.widgets import ComboBox, LineEdit
from qtpy.QtWidgets import QHeaderView

from napari_aam.engine.errors import AamError
from napari_aam.io.tables.text import as_number
from napari_aam.project.entry import Key
from napari_aam.viewer.widgets.panel import Panel, row, text_label
from napari_aam.viewer.widgets.table_view import Table

_UNITS = ("mm", "µm", "nm", "cm", "m", "inch")


class PixelSizeFold(Panel):
    def build(self) -> None:
        calibrating, attempt = self.work.calibrating, self.session.attempt
        self.question = text_label()
        self.number = LineEdit(tooltip="A number. For oblong pixels, width x height.")
        self.number.native.returnPressed.connect(lambda: attempt(self._set))
        self.step = LineEdit(tooltip="The distance from one slice to the next")
        self.unit = ComboBox(choices=_UNITS)
        self.table = Table(
            ["Image", "Size", "From"], lambda name: attempt(self.session.go_to, Key(name)), lists_images=True
        )
        self.table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)  # type: ignore[union-attr]
        self.table.setFixedHeight(120)
        self.add(
            self.only_for_planes(
                self.tool(
                    "Draw along a scale bar",
                    "Drag from one end of a scale bar or ruler to the other, and then type its length.",
                    "scale bar",
                    calibrating.pick_up,
                )
            ),
            self.question,
            row(self.number, self.unit, self.button("Set", "Measurements use it from now on.", self._set)),
            self.only_for_volumes(
                row(
                    self.step,
                    self.button(
                        "Set slice distance",
                        "For all volumes, in the pixel size's unit. Empty is the files' own.",
                        self._set_step,
                    ),
                )
            ),
            self.option("For all images", "Otherwise only for the image on show.", calibrating, "for_all"),
            row(
                self.button(
                    "Sizes from a table…",
                    'A CSV or Excel file with a column "image", and one such as "pixel size (mm)".',
                    lambda: self.with_file("Pixel sizes", "*", self._from_table),
                ),
                self.button("Reset size", "Go back to the size that the files give.", calibrating.reset),
            ),
            self.table,
        )

    def refresh(self) -> None:
        super().refresh()
        calibrating, wanted = self.work.calibrating, self.session.wanted
        has_line = len(calibrating.ends) == 2
        self.question.setText("The length of that line:" if has_line else "Or type the size of one pixel:")
        if self.isVisible():
            calibrating.list_sizes()
        listing = calibrating.listing
        if listing is not None:
            self.table.follow(listing, lambda: [(one[0], *one) for one in listing], wanted and wanted.image)

    def _set(self) -> None:
        self.work.calibrating.set_typed(self.number.value, self.unit.value)
        self.number.value = ""

    def _set_step(self) -> None:
        typed = self.step.value.strip()
        if typed and not (as_number(typed) or 0) > 0:
            raise AamError(f"The distance between slices must be a number above 0, not {typed!r}.")
        self.work.volumes.editing.set_slice_spacing(as_number(typed) if typed else None)

    def _from_table(self, file: str) -> None:
        self.work.calibrating.set_from_table(file, self.unit.value)
