"""The handle's methods for the Images and Annotate steps."""

from collections.abc import Sequence

from napari.layers import Image, Layer

from napari_aam.io.files import FileName
from napari_aam.project.calibration import calibrate
from napari_aam.project.contents import KeyLike
from napari_aam.project.document import Project
from napari_aam.project.entry import Key
from napari_aam.viewer.handle.state import HandleState


class ImageActions(HandleState):
    def open(
        self,
        images: FileName | Image | Sequence[Image],
        as_channels: bool = False,
        volumes: bool | None = None,
    ) -> Project:
        """Open a folder of images, or work on image layers that are open.

        Parameters
        ----------
        images : path, image layer or list of image layers
            Annotations that lie beside a folder's images come in too.
        as_channels : bool
            Take a list of layers as the channels of one image.
        volumes : bool, optional
            Take each stack as one volume, or as planes. By default as it was last chosen for these images.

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
                volumes,
            )
        else:
            self._do(self._work.open_folder, images, volumes)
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
        self._do(self._work.keys.actions["Y"])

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
