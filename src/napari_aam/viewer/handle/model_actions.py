"""The handle's methods for the Train and Search steps."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.search.fit import Fit
from napari_aam.viewer.handle.state import HandleState

if TYPE_CHECKING:
    from napari_aam.engine.model import Model


class ModelActions(HandleState):
    def train(self, **changes: Any) -> "Model":
        """Train on every accepted shape.

        Parameters
        ----------
        **changes
            Fields of `TrainSettings`. They become the project's.

        Returns
        -------
        Model
            It is also the dock's model from now on.

        Examples
        --------
        >>> aam_dock.train(region="border")  # doctest: +SKIP
        """
        project = self._session.need_project()
        project.train_settings = project.train_settings.updated(**changes)
        self._do(self._work.training.train)
        return self._session.need_any_model()

    def search(
        self,
        start: Shape | None = None,
        *,
        near: Sequence[float] | None = None,
        within: Sequence[float] | None = None,
        **changes: Any,
    ) -> Fit:
        """Search the image on show for one object. The result never replaces your own work.

        Parameters
        ----------
        start : Shape, optional
            Refine this shape instead of looking over the whole image.
        near : (row, column), optional
            Look near this pixel. In a volume it is (x, y, z).
        within : (top, left, bottom, right), optional
            Look only inside this box, in pixels. In a volume it is two corners, each (x, y, z).
        **changes
            Fields of `SearchSettings`. They become the project's.

        Returns
        -------
        Fit
            The best match, with its confidence.

        Examples
        --------
        >>> aam_dock.search(near=(120, 80)).confidence  # doctest: +SKIP
        """
        return self._search(False, False, (start, near, within), changes)[0]

    def search_all(self, *, within: Sequence[float] | None = None, **changes: Any) -> list[Fit]:
        """Search the image on show for every object.

        Parameters
        ----------
        within : (top, left, bottom, right), optional
            Look only inside this box, in pixels.
        **changes
            Fields of `SearchSettings`. They become the project's.

        Returns
        -------
        list of Fit
            One for each object found.

        Examples
        --------
        >>> len(aam_dock.search_all())  # doctest: +SKIP
        """
        return self._search(True, False, (None, None, within), changes)

    def track(self, start: Shape | None = None, **changes: Any) -> None:
        """Search the image on show, and follow the object both ways through its series until it ends.

        Parameters
        ----------
        start : Shape, optional
            Where the object is on this image. By default it is searched for.
        **changes
            Fields of `SearchSettings`. They become the project's.

        Examples
        --------
        >>> aam_dock.track(aam_dock.shapes[0])  # doctest: +SKIP
        """
        self._search(False, True, (start, None, None), changes)

    def use_alternative(self) -> None:
        """Move the selected object to the other placement that its search offered. Undo takes it back.

        Examples
        --------
        >>> aam_dock.use_alternative()  # doctest: +SKIP
        """
        self._do(self._work.searching.use_alternative)

    def _search(self, every: bool, tracked: bool, where: tuple, changes: dict[str, Any]) -> list[Fit]:
        project, searching = self._session.need_project(), self._searching
        project.search_settings = project.search_settings.updated(**changes)
        searching.tracks, searching.adds_object, searching.fits = tracked, False, ()
        try:
            self._do(searching.search, *where, every)
        finally:
            searching.tracks = False
        return list(searching.fits)
