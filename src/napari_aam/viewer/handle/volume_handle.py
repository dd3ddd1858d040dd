"""What the dock's handle offers for volumes alone, as `aam_dock.volumes` (docs/volumes.md)."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from napari_aam.engine.errors import AamError

if TYPE_CHECKING:
    from napari_aam.viewer.workflow import Workflow


class VolumeHandle:
    """Each method does what its button does, and returns when that is done. Points are (x, y, z)."""

    def __init__(self, work: "Workflow", do: Callable[..., None]) -> None:
        self._work, self._session, self._do = work.volumes, work.session, do

    @property
    def points(self) -> np.ndarray:
        """The selected object's points that can be dragged: its landmarks, then any on its surfaces."""
        self._session.jobs.wait()
        return self._work.dragging.points.copy()

    def use(self, volumes: bool = True) -> None:
        """Take each stack as one volume, or go back to its planes. Each way keeps its own work.

        Parameters
        ----------
        volumes : bool

        Examples
        --------
        >>> aam_dock.volumes.use()  # doctest: +SKIP
        """
        self._do(self._session.use_volumes, volumes)

    def paint(self, labels: ArrayLike, separate: bool | None = None) -> None:
        """Replace the labels of the volume on show, as the brush would.

        Parameters
        ----------
        labels : array
            Whole numbers, in the volume's shape. Every few slices will do: `fill` completes them.
        separate : bool, optional
            Whether each label is an object of its own, and not a part of one. By default as it is set.

        Examples
        --------
        >>> aam_dock.volumes.paint(viewer.layers["Labels"].data)  # doctest: +SKIP
        """
        if separate is not None:
            self._do(self._work.editing.set_separate, separate)
        self._do(self._work.editing.paint, labels)

    def fill(self) -> None:
        """Fill in the slices between those that are painted.

        Examples
        --------
        >>> aam_dock.volumes.fill()  # doctest: +SKIP
        """
        self._do(self._work.editing.fill)

    def take_outlines(self) -> None:
        """Make labels of the outlines that were accepted on this stack's planes.

        Examples
        --------
        >>> aam_dock.volumes.take_outlines()  # doctest: +SKIP
        """
        self._do(self._work.editing.take_outlines)

    def place(self, landmarks: ArrayLike) -> None:
        """Set all the landmarks of the selected object.

        Parameters
        ----------
        landmarks : (n, 3) array
            NaN for a missing one. ``aam_dock.image.to_world`` converts from (slice, row, column).

        Examples
        --------
        >>> aam_dock.volumes.place(aam_dock.image.to_world(viewer.layers["Points"].data))  # doctest: +SKIP
        """
        self._do(self._work.editing.set_landmarks, landmarks)

    def drag(self, index: int, place: Sequence[float]) -> None:
        """Drag one of `points`. On a proposal, the rest follows.

        Parameters
        ----------
        index : int
            Counted from 0.
        place : (x, y, z)

        Examples
        --------
        >>> aam_dock.volumes.drag(0, aam_dock.volumes.points[0] + (0, 0, 2))  # doctest: +SKIP
        """

        def move_and_drop(to: Any) -> None:
            if np.shape(to) != (3,) or not np.isfinite(to).all():
                raise AamError(f"The place must be (x, y, z), not {place!r}.")
            self._work.dragging.move(index, to)
            self._work.dragging.drop(index)

        self._do(move_and_drop, place)

    def set_slice_spacing(self, distance: float | None) -> None:
        """Give the distance between slices, for files that do not state it.

        Parameters
        ----------
        distance : float or None
            In the unit of the pixel size. None goes back to the files' own.

        Examples
        --------
        >>> aam_dock.volumes.set_slice_spacing(2.5)  # doctest: +SKIP
        """
        self._do(self._work.editing.set_slice_spacing, distance)
