"""Setting the images' pixel size: typed, measured on a scale bar, or from a table."""

import re

import numpy as np
from psygnal import Signal

from napari_aam.engine.errors import AamError
from napari_aam.engine.progress import Progress
from napari_aam.io.files import FileName
from napari_aam.io.images.pixel_sizes import PixelSize
from napari_aam.io.tables.text import as_number
from napari_aam.project.calibration import calibrate, described_size
from napari_aam.project.document import Project
from napari_aam.viewer.controllers.editing import Editing


class Calibrating:
    """`ends` are those of the scale bar as far as they are placed, as (row, column).

    `listing` has a row (name, size, source) for each image, or is None until `list_sizes` has made them.
    """

    line_changed = Signal()

    def __init__(self, editing: Editing) -> None:
        self.editing, self.session = editing, editing.session
        self.ends = np.empty((0, 2))
        self.for_all = True
        self.listing: list[tuple[str, str, str]] | None = None
        self._listing, self._reading = self.session.job(), self.session.job("Reading the table")
        self.session.shown.connect(self._clear_line)
        self.session.opened.connect(self._forget_listing)
        self.session.sizes_changed.connect(self._forget_listing)
        self.line_changed.connect(self.session.changed.emit)

    def pick_up(self) -> None:
        self.editing.use("scale bar")
        self._clear_line()

    def place(self, *positions: np.ndarray) -> None:
        """Place one end of the scale bar, or both. With the second, the tool is put away."""
        self.ends = np.vstack([self.ends[:1], *positions])[-2:]
        if len(self.ends) == 2:
            self.editing.use("adjust")
            self.session.say("Type the length of that line under Pixel size, and press Set.")
        self.line_changed.emit()

    def set_typed(self, text: str, unit: str) -> None:
        """`text` is the length of the line if one is drawn, or else a pixel's size, or width x height."""
        numbers = [as_number(part.strip()) for part in re.split(r"[x×*]", text.lower())]
        sizes = [number for number in numbers if number is not None and number > 0]
        has_line = len(self.ends) == 2
        if len(sizes) != len(numbers) or len(sizes) > (1 if has_line else 2):
            raise AamError(f"Type a number above 0, such as 0.25, not {text!r}.")
        size = sizes[0] if len(sizes) == 1 else (sizes[1], sizes[0])
        project, (key, _) = self.session.need_project(), self.session.need_image()
        if has_line:
            size = PixelSize.of_scale_bar(self.ends, sizes[0], unit, project.images.info(key.image))  # type: ignore[assignment]
        calibrate(project, size, unit, image=None if self.for_all else key.image)
        self._clear_line()

    def set_from_table(self, file: FileName, unit: str) -> None:
        project = self.session.need_project()
        self._reading.start(lambda _: calibrate(project, file, unit))

    def reset(self) -> None:
        image = None if self.for_all else self.session.need_key().image
        calibrate(self.session.need_project(), None, image=image)
        self._clear_line()

    def list_sizes(self) -> None:
        """Make the `listing` in the background, since that reads every image's header."""
        project = self.session.project
        if project and self.listing is None and not self._listing.is_running:
            self._listing.start(lambda progress: _rows(project, progress), self._take_listing)

    def _take_listing(self, rows: list[tuple[str, str, str]]) -> None:
        self.listing = rows

    def _forget_listing(self) -> None:
        self._listing.cancel()
        self.listing = None

    def _clear_line(self) -> None:
        self.ends = np.empty((0, 2))
        self.line_changed.emit()


def _rows(project: Project, progress: Progress) -> list[tuple[str, str, str]]:
    rows = []
    for done, name in enumerate(names := list(project.images.planes)):
        progress(done, len(names), "Reading image headers")
        rows.append((name, *described_size(project, name)))
    return rows
