"""The plot and the figures of the series that the image on show belongs to."""

from dataclasses import replace
from typing import Any

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.io.images.units import positive
from napari_aam.measure import time_course
from napari_aam.measure.measurements import column_title, units_of
from napari_aam.measure.series import Series
from napari_aam.project import measuring
from napari_aam.project.entry import Key
from napari_aam.viewer.controllers.measurement_editing import formatted
from napari_aam.viewer.controllers.plots import COLOURS, Draw
from napari_aam.viewer.controllers.session import Session

_NO_SERIES = (
    "No series yet. It needs results on several frames or slices: use Track stack or Run all. "
    "If the files do not give their times or depths, type the step above."
)


class SeriesView:
    """`update` measures the series again, in the background, if the project has changed."""

    def __init__(self, session: Session) -> None:
        self.session, self._job = session, session.job()
        self.column = ""
        self.found: list[Series] = []
        self._state: tuple = ()
        self._drawn: tuple[tuple, Draw | None] = ((), None)
        self._keys: dict[float, Key] = {}  # the image at each x of the plot
        session.opened.connect(lambda: self.found.clear())

    def update(self) -> None:
        project, plane = self.session.project, self.session.plane
        if project is None or plane is None:
            self.found = []
            return
        state = project, project.revision, plane.info.planes > 1 and (plane.key.image, plane.info.spacing)
        if state != self._state:
            self._state = state
            self._job.start(
                lambda progress: measuring.series_around(project, plane.key, progress), self._take
            )

    def set_step(self, name: str, text: str) -> None:
        """Take a typed frame interval or slice spacing. Without any text, the header's holds again."""
        value = positive(text.replace(",", "."))
        if text.strip() and value is None:
            raise AamError(f"{text!r} is not a number above 0. Type the step alone, such as 0.04.")
        project = self.session.need_project()
        measuring.set_series_steps(project, replace(measuring.series_steps(project), **{name: value}))

    @property
    def series(self) -> Series | None:
        return next((one for one in self.found if self._place_in(one)), next(iter(self.found), None))

    @property
    def columns(self) -> dict[str, str]:
        """What can be plotted, with its unit."""
        series, project = self.series, self.session.project
        rows = [row for plane in series.planes.values() for row in plane.rows] if series else []
        if not (series and rows and project and project.template):
            return {}
        unit = rows[0]["unit"]
        defined = {column_title(name): own for name, own in units_of(project.template, unit).items()}
        return dict.fromkeys(time_course.area_columns(series), f"{unit}²") | defined | {"centroid_size": unit}

    def summary(self) -> str:
        series = self.series
        if series is None:
            return _NO_SERIES
        if hindrance := time_course.hindrance(series):
            return hindrance
        if self.column not in time_course.area_columns(series):
            return ""
        sizes, is_volume = time_course.sizes(series, self.column), len(series.slices) > 1
        if not sizes:
            return "A volume needs a result on every slice. Where the object is absent, press None here."
        unit = self._size_unit(series)
        low, high = (formatted(end(sizes.values()), unit) for end in (min, max))
        if len(sizes) == 1:
            return f"Volume {high}, summed over {len(series.slices)} slices."
        name = "Ejection fraction" if is_volume else "Fractional area change"
        percent = time_course.change(sizes)
        deep = f" of {len(series.slices)} slices" * is_volume
        doubt = " Some results need review." * time_course.needs_review(series, list(sizes))
        return f"{name} {percent:.1f}%: from {high} to {low}, over {len(sizes)} frames{deep}.{doubt}"

    def draw(self) -> Draw | None:
        """The same function for as long as the plot would be the same."""
        series, plane = self.series, self.session.plane
        state = series, self.column, plane and plane.key
        if state != self._drawn[0]:
            usable = series and self.column in self.columns and not time_course.hindrance(series)
            self._drawn = state, self._plot(series) if series and usable else None
        return self._drawn[1]

    def open_at(self, x: float) -> None:
        if self._keys:
            self.session.go_to(self._keys[min(self._keys, key=lambda place: abs(place - x))])

    def _plot(self, series: Series) -> Draw:
        time, depth = self._place_in(series) or (None, series.slices[0])
        column, unit = self.column, self.columns[self.column]
        shown: int | None
        if len(series.time_points) == 1:
            [only] = series.time_points
            cells = {at: (only, at) for at in series.slices}
            values = {at: time_course.course(series, column, at).get(only, np.nan) for at in cells}
            places, label, shown = series.depths, "Depth", depth
        else:
            cells = {at: (at, depth) for at in series.time_points}
            if column in time_course.area_columns(series) and len(series.slices) > 1:
                values, unit = time_course.sizes(series, column), self._size_unit(series)
                column = time_course.size_title(series, column)
            else:
                values = time_course.course(series, column, depth)
            places, label, shown = series.seconds, "Time (s)" if series.seconds else "Time point", time
        xs = {at: places.get(at, at) for at in cells}
        planes = {xs[at]: series.planes[cell] for at, cell in cells.items() if cell in series.planes}
        self._keys = {x: Key(plane.name, plane.plane) for x, plane in planes.items()}
        title = f"{column} ({unit})".removesuffix(" ()")

        def draw(axes: Any) -> None:
            axes.plot(list(xs.values()), [values.get(at, np.nan) for at in xs], ".-", color=COLOURS[0])
            if shown in xs:
                axes.axvline(xs[shown], color=COLOURS[1], linewidth=1)
            axes.set_xlabel(f"{label} (click to open)")
            axes.set_ylabel(title, parse_math=False)

        return draw

    def _size_unit(self, series: Series) -> str:
        unit = self.columns[self.column]
        if len(series.slices) < 2:
            return unit
        return unit.replace("²", "³") if series.depths else f"{unit} × slices"

    def _place_in(self, series: Series) -> tuple[int, int] | None:
        shown = self.session.plane.key if self.session.plane else None
        return next((place for place, one in series.planes.items() if (one.name, one.plane) == shown), None)

    def _take(self, found: list[Series]) -> None:
        self.found = found
        if self.column not in self.columns:
            # An inner path comes first: for a heart wall, users want the area of the cavity.
            template = self.session.need_project().template
            paths = template.paths if template else []
            inner = [f"{path.name or f'path{at}'}_area" for at, path in enumerate(paths, 1) if not path.outer]
            self.column = next((title for title in (*inner, *self.columns) if title in self.columns), "")
        self.session.changed.emit()
