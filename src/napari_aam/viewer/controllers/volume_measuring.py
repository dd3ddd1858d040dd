"""The sizes and measurements of the selected 3D object, kept up to date for the Measure step."""

from typing import Any

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.measure.measurements import column_title, units_of
from napari_aam.measure.sizes import Row
from napari_aam.measure.volume_sizes import measure_volume
from napari_aam.viewer.controllers.measurement_editing import formatted
from napari_aam.viewer.controllers.volume_editing import VolumeEditing

# Each kind of measurement, with an example of what to type for it.
KINDS = {"distance": "1, 2", "angle": "1, 2, 3", "area": "1, 2, 3, 4", "ratio": "length, width"}
_POWERS = {"volume": "³", "surface_area": "²", "centroid_size": ""}


class VolumeMeasuring:
    """`row` is the object's row of the results."""

    def __init__(self, volumes: VolumeEditing) -> None:
        self.volumes, self.session = volumes, volumes.session
        self.row: Row = {}
        self._job, self._is_stale = self.session.job(), True
        volumes.editing.specimen_changed.connect(self._forget)

    def follow(self) -> None:
        """Measure again if the object has changed. The step calls this while it is on show."""
        shape, plane = self.volumes.specimen.shape, self.session.plane
        if self._is_stale and plane and plane.volume and not shape.is_empty:
            self._is_stale = False
            self._job.start(lambda _: measure_volume(shape, plane.volume, plane.info), self._take)

    def measured(self) -> dict[str, Any]:
        """The row, measured at once."""
        shape, (_, volume) = self.volumes.specimen.shape, self.session.need_volume()
        return (
            {}
            if shape.is_empty or not self.session.plane
            else measure_volume(shape, volume, self.session.plane.info)
        )

    def values(self) -> list[tuple[str, str]]:
        """Each measurement's name, and its value with the unit."""
        unit = self.row.get("unit", "")
        listed = [
            (name, formatted(np.float64(self.row.get(column_title(name))), own))
            for name, own in units_of(self.volumes.template, unit).items()
        ]
        for title, value in self.row.items():
            power = next((sign for quantity, sign in _POWERS.items() if title.endswith(quantity)), None)
            is_repeated = "visible_" in title and value == self.row.get(title.replace("visible_", ""))
            if value is not None and not is_repeated and (power is not None or "mean_" in title):
                listed.append(
                    (title.replace("_", " "), formatted(value, "" if power is None else unit + power))
                )
        return listed

    def define(self, name: str, kind: Any, of: str) -> None:
        """`of` lists landmarks by name or number or, for a ratio, two measurements."""
        if not self.volumes.template.parts:
            raise AamError("Measurements are defined on landmarks. Place some in Annotate first.")
        items = [item.strip() for item in of.split("," if "," in of else None)]
        self.session.need_project().edit_template().measure(name or f"{kind} {'-'.join(items)}", kind, *items)

    def remove(self, name: str) -> None:
        if name not in (one.name for one in self.volumes.template.measurements):
            raise AamError("Select one of your own measurements in the list first.")
        self.session.need_project().edit_template().remove(name)

    def _take(self, row: Row) -> None:
        self.row = row

    def _forget(self) -> None:
        self._job.cancel()
        self.row, self._is_stale = {}, True
