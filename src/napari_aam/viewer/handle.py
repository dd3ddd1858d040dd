"""The dock, for scripts and napari's console (docs/scripting.md)."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Image, Layer

from napari_aam.engine.example import Example
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.origin import Bulk
from napari_aam.engine.search.fit import Fit
from napari_aam.io.files import FileName
from napari_aam.measure.study import Study
from napari_aam.project import learning
from napari_aam.project.calibration import calibrate
from napari_aam.project.contents import KeyLike
from napari_aam.project.document import Project
from napari_aam.project.entry import Key
from napari_aam.viewer.workflow import Workflow

if TYPE_CHECKING:
    from napari_aam.batch.run import Summary
    from napari_aam.engine.model import Model
    from napari_aam.measure.agreement_report import Agreement
    from napari_aam.project.colleagues import Merge


class Handle:
    """Each method does what its button does, returns when that is done, and raises what the dock shows."""

    def __init__(self, work: Workflow) -> None:
        self._work, self._session = work, work.session
        self.viewer = work.viewer

    @property
    def project(self) -> Project | None:
        """Every image's shapes and status, or None before anything is open."""
        return self._session.project

    @property
    def key(self) -> Key | None:
        """The name and plane of the image on show."""
        return self._session.plane.key if self._session.plane else None

    @property
    def image(self) -> np.ndarray | None:
        """The pixels on show."""
        return self._session.plane.pixels if self._session.plane else None

    @property
    def shapes(self) -> list[Shape]:
        """The shapes on the image on show, one for each object."""
        return self._session.entry.shapes

    @property
    def measurements(self) -> dict[str, float]:
        """The measurements of the selected object by name, as the Measure step shows them."""
        return {name: reading.value for name, (reading, _) in self._work.measuring.values().items()}

    @property
    def examples(self) -> list[Example]:
        """The accepted shapes with their images, for `aam.train` and `aam.cross_validate`."""
        project = self._session.need_project()
        return learning.examples(project) if project.accepted() else []

    @property
    def fit(self) -> Fit | None:
        """The result of the last search or proposal."""
        return next(iter(self._work.searching.fits), None)

    @property
    def model(self) -> "Model | None":
        """The model in use. Assigning one switches retraining off."""
        return self._session.model

    @model.setter
    def model(self, model: "Model") -> None:
        self._do(self._work.training.use, model)

    def open(self, images: FileName | Image | Sequence[Image], as_channels: bool = False) -> Project:
        """Open a folder of images, or work on image layers that are open.

        Parameters
        ----------
        images : path, image layer or list of image layers
            Annotations that lie beside a folder's images come in too.
        as_channels : bool
            Take a list of layers as the channels of one image.

        Returns
        -------
        Project
            With the work of earlier sessions on the same images.

        Examples
        --------
        >>> aam_dock.open("scans")  # doctest: +SKIP
        """
        if isinstance(images, Image | list | tuple):
            layers = [images] if isinstance(images, Image) else images
            self._do(
                self._work.open_layers,
                [getattr(layer, "__wrapped__", layer) for layer in layers],
                as_channels,
            )
        else:
            self._do(self._work.open_folder, images)
        return self._session.need_project()

    def import_annotations(
        self, annotations: FileName | None = None, masks: FileName | None = None, *, y_up: bool | None = None
    ) -> None:
        """Take annotation files or masks into the project. Your own work is never replaced.

        Parameters
        ----------
        annotations : path, optional
            An annotation file, or a folder of them.
        masks : path, optional
            A folder of binary or label images, named like the images.
        y_up : bool, optional
            Whether tables count y from the image's bottom. By default as it is set in the dock.

        Examples
        --------
        >>> aam_dock.import_annotations("landmarks.tps")  # doctest: +SKIP
        """
        if y_up is not None:
            self._work.importing.y_up = y_up
        self._do(self._work.importing.from_files, annotations, masks)

    def import_layers(self, *layers: Layer, separate: bool = False) -> None:
        """Accept what Shapes and Points layers hold, on every plane of the image on show.

        Parameters
        ----------
        *layers : napari.layers.Layer
            The layers to take.
        separate : bool
            Make each path an object of its own. Otherwise all that is on a plane makes one object.

        Examples
        --------
        >>> aam_dock.import_layers(viewer.layers["Shapes"])  # doctest: +SKIP
        """
        self._do(self._work.import_layers, layers, separate)

    def calibrate(
        self,
        size: float | tuple[float, float] | FileName | None,
        unit: str = "mm",
        *,
        image: str | None = None,
        line: Sequence[Sequence[float]] | None = None,
    ) -> None:
        """Set the pixel size of one image or all. `aam.pixel_sizes(aam_dock.project)` lists them.

        Parameters
        ----------
        size, unit, image, line
            As for `aam.calibrate`.

        Examples
        --------
        >>> aam_dock.calibrate(0.65, "µm")  # doctest: +SKIP
        """
        self._do(lambda: calibrate(self._session.need_project(), size, unit, image=image, line=line))

    def go_to(self, image: KeyLike) -> None:
        """Open an image. If it has no shapes yet, the model proposes some.

        Parameters
        ----------
        image : str or (str, int)
            A file's or layer's name, or that and a plane, counted from 0.

        Examples
        --------
        >>> aam_dock.go_to(("cine.tif", 12))  # doctest: +SKIP
        """
        self._do(self._session.go_to, self._session.need_project().key(image))

    def accept(self) -> None:
        """Accept the shapes on show, retrain, and open the next image that waits.

        Examples
        --------
        >>> aam_dock.accept()  # doctest: +SKIP
        """
        self._do(self._work.editing.accept)

    def undo(self) -> None:
        """Take back the last edit, or the whole of the last tracking or `run_all`.

        Examples
        --------
        >>> aam_dock.undo()  # doctest: +SKIP
        """
        self._do(self._work.editing.undo)

    def redo(self) -> None:
        """Make the last undone change again.

        Examples
        --------
        >>> aam_dock.redo()  # doctest: +SKIP
        """
        self._do(self._work.editing.undo, True)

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
        return self._session.need_model()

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
            Look near this pixel.
        within : (top, left, bottom, right), optional
            Look only inside this box, in pixels.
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

    def suggest(self) -> Key | None:
        """Open the image that would teach the model most.

        Returns
        -------
        Key
            Its name and plane.

        Examples
        --------
        >>> aam_dock.suggest()  # doctest: +SKIP
        """
        self._do(self._work.searching.suggest)
        return self.key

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

    @property
    def rater(self) -> str:
        """Your name, which is saved with what you edit and accept. Assign to it to change it."""
        return self._work.teamwork.rater

    @rater.setter
    def rater(self, name: str) -> None:
        self._do(self._work.teamwork.set_rater, name)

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
        self._do(self._work.result_layers.add)
        return [layer for layer in self.viewer.layers if layer not in before]

    def export(self, folder: FileName, format: str = "asf") -> None:
        """Write every image's shapes as they are now, with `results.csv` and label images.

        Parameters
        ----------
        folder : path
            Where to write. It is made if need be.
        format : str
            The format of the annotation files, such as "tps" or "geojson".

        Examples
        --------
        >>> aam_dock.export("results", format="geojson")  # doctest: +SKIP
        """
        self._do(self._work.reviewing.export, folder, format)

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

    def wait(self) -> None:
        """Return once nothing runs in the background. The window stays live meanwhile.

        Examples
        --------
        >>> aam_dock.wait()  # doctest: +SKIP
        """
        self._session.jobs.wait()

    def _search(self, every: bool, tracked: bool, where: tuple, changes: dict[str, Any]) -> list[Fit]:
        project, searching = self._session.need_project(), self._work.searching
        project.search_settings = project.search_settings.updated(**changes)
        self._work.tracker.is_on, searching.adds_object, searching.fits = tracked, False, ()
        try:
            self._do(searching.search, *where, every)
        finally:
            self._work.tracker.is_on = False
        return list(searching.fits)

    def _do(self, action: Callable[..., Any], *arguments: Any) -> None:
        self.wait()
        self._session.say("")
        action(*arguments)
        self.wait()
        if self._session.error:
            raise self._session.error

    def __repr__(self) -> str:
        shown = repr(str(self.key)) if self.key else None
        return f"Handle(project={self.project}, key={shown}, model={self.model}, fit={self.fit})"
