"""The handle's methods for the Review and Measure steps."""

from typing import TYPE_CHECKING

from napari.layers import Layer

from napari_aam.engine.origin import Bulk
from napari_aam.io.files import FileName
from napari_aam.measure.study import Study
from napari_aam.viewer.handle.state import HandleState

if TYPE_CHECKING:
    from napari_aam.batch.run import Summary
    from napari_aam.engine.model import Model
    from napari_aam.measure.agreement_report import Agreement
    from napari_aam.project.colleagues import Merge


class ResultActions(HandleState):
    def run_all(self, all_objects: bool | None = None) -> "Summary":
        """Search every image that has no work of yours on it.

        Parameters
        ----------
        all_objects : bool, optional
            Find every object on each image. By default as **All objects** is set in the dock.

        Returns
        -------
        Summary
            As from `aam.segment`. Its `results` has one for each plane that this run searched.

        Examples
        --------
        >>> [result.fits for result in aam_dock.run_all().results]  # doctest: +SKIP
        """
        if all_objects is not None:
            self._session.need_project().all_objects = all_objects
        self._do(self._work.reviewing.run_all)
        return self._work.reviewing.need_summary()

    def accept_all(self, which: Bulk = "unflagged") -> None:
        """Accept results in bulk, without a look at each. They then train the model.

        Parameters
        ----------
        which : {"unflagged", "proposed", "all"}
            The results that are not flagged for review, all results, or unfinished and held shapes too.

        Examples
        --------
        >>> aam_dock.accept_all()  # doctest: +SKIP
        """
        self._do(self._work.reviewing.accept_all, which)

    def merge(self, other: FileName, rater: str = "") -> "Merge | None":
        """Merge a colleague's work. Where you both worked, yours stays and theirs is drawn beside it.

        Parameters
        ----------
        other : path
            The colleague's project file, a folder that has one, or a file or folder of annotations.
        rater : str, optional
            The name for shapes that carry none. By default it is the name of `other`.

        Returns
        -------
        Merge
            The images `taken`, the `conflicts`, and the `problems` of whatever was left out.

        Examples
        --------
        >>> aam_dock.merge("from-ben", rater="Ben").conflicts  # doctest: +SKIP
        """
        self._do(self._work.teamwork.merge, other, rater)
        return self._work.teamwork.merged

    def choose(self, rater: str | None = None) -> None:
        """Settle the conflict on the image on show, and open the next one.

        Parameters
        ----------
        rater : str, optional
            Whose version is to count. By default the present one stays.

        Examples
        --------
        >>> aam_dock.choose("Ben")  # doctest: +SKIP
        """
        self._do(self._work.teamwork.choose, rater)

    def compare(self, first: FileName | None = None, second: "FileName | Model | None" = None) -> "Agreement":
        """Compare two raters, or a model with a person, and show the outcome in the Measure step.

        Parameters
        ----------
        first, second : str, path or Model, optional
            As for `aam.compare`: a rater's name, someone's files, a model, or "model" to cross-validate.

        Returns
        -------
        Agreement

        Examples
        --------
        >>> print(aam_dock.compare("Ana", "Ben"))  # doctest: +SKIP
        """
        self._do(self._work.teamwork.compare, first, second)
        return self._work.teamwork.need_report()

    def to_layers(self) -> list[Layer]:
        """Copy the shapes of the image on show, or of its whole stack, into ordinary layers.

        Returns
        -------
        list of napari.layers.Layer
            A Labels layer, then Shapes for paths and Points for landmarks.

        Examples
        --------
        >>> labels, outlines = aam_dock.to_layers()  # doctest: +SKIP
        """
        before = list(self.viewer.layers)
        self._do(self._work.add_result_layers)
        return [layer for layer in self.viewer.layers if layer not in before]

    def export(self, folder: FileName, format: str = "asf", meshes: str | None = None) -> None:
        """Write every image's shapes as they are now, with `results.csv` and label images.

        Parameters
        ----------
        folder : path
            Where to write. It is made if need be.
        format : str
            The format of the annotation files, such as "tps" or "geojson". 3D landmarks are
            written as "markups" (the default), "fcsv" or "tps".
        meshes : {"ply", "stl"}, optional
            For label volumes, also write each label's surface.

        Examples
        --------
        >>> aam_dock.export("results", format="geojson")  # doctest: +SKIP
        """
        self._do(self._work.reviewing.export, folder, format, meshes)

    def study(self, groups: FileName | None = None, group_by: str | None = None) -> Study:
        """The shape statistics of all results, as in the Groups fold.

        Parameters
        ----------
        groups : path, optional
            A table with a column of image names and a column of groups. The project remembers it.
        group_by : str, optional
            The table's column of groups, if it has several.

        Returns
        -------
        Study
            The PCA, the groups' mean shapes and the tests. `aam.plot_study` draws it.

        Examples
        --------
        >>> aam_dock.study("leaves.csv", "variety").tests[0].p  # doctest: +SKIP
        """
        self._do(self._work.groups.compare, groups, group_by)
        return self._work.groups.need_study()
