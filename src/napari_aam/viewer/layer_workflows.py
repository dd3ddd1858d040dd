"""Training and searching on plain layers, for the Train and Search widgets."""

import os
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import napari
import numpy as np
from napari.layers import Image as ImageLayer
from napari.layers import Labels, Layer

from napari_aam.engine.correspondence.masks import shapes_from_masks
from napari_aam.engine.correspondence.outlines import densify, put_in_correspondence
from napari_aam.engine.errors import AamError
from napari_aam.engine.example import Example
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.progress import Progress
from napari_aam.engine.search.fit import Fit
from napari_aam.engine.settings import SearchSettings, TrainSettings
from napari_aam.io.annotations.origins import accepted_part
from napari_aam.io.files import FileName
from napari_aam.io.images.image import Image
from napari_aam.io.images.pixels import plain_if_grey
from napari_aam.io.provenance.labels import LabelOrigins
from napari_aam.project.entry import Key
from napari_aam.viewer.controllers.editing import Editing
from napari_aam.viewer.controllers.replay import Replay, SearchRun, find
from napari_aam.viewer.controllers.session import Session
from napari_aam.viewer.controllers.shown_plane import ShownPlane
from napari_aam.viewer.layers.canvas import NapariCanvas
from napari_aam.viewer.layers.layer_data import MARKS
from napari_aam.viewer.layers.layer_images import image_of, plane_under_sliders, world_matrix
from napari_aam.viewer.layers.open_layers import drawn_on
from napari_aam.viewer.layers.overlays import Overlays
from napari_aam.viewer.layers.result_layers import add_results, result_data

if TYPE_CHECKING:
    from napari_aam.engine.model import Model

_ONLY_RESULTS = "These are results that nobody has corrected. To learn from them, tick Accept results."


class LayerTraining:
    def __init__(self, viewer: napari.Viewer) -> None:
        self.viewer, self.session, self.settings = viewer, Session(), TrainSettings()
        self.job, self._saving = self.session.job("Training", needs_engine=True), self.session.job("Saving")

    def train(
        self, layer: ImageLayer, annotations: Sequence[Layer], separate: bool = False, accept: bool = False
    ) -> None:
        """On Shapes and Points layers, or on one Labels layer. Unchanged results count only with `accept`."""
        if not annotations:
            raise AamError("Choose a Shapes, Points or Labels layer that marks the object.")
        image, settings = image_of(layer), self.settings
        shown = plane_under_sliders(layer, image, self.viewer.dims.point)
        if isinstance(labels := annotations[0], Labels):
            known = LabelOrigins(() if accept else labels.metadata.get(MARKS, ()))
            shapes_on = partial(_traced, image, _masks_on(layer, image, labels, shown), known)
        else:
            drawn = drawn_on(layer, image, Key(image.name, shown), annotations, separate)
            own = {
                key.plane: [one for one in shapes if accept or one.origin.trains]
                for key, shapes in drawn.items()
            }
            if not any(own.values()):
                raise AamError(_ONLY_RESULTS)
            shapes_on = partial(_matched, image, own)

        def work(progress: Progress) -> "Model":
            from napari_aam.engine.training import train  # numba is slow to import

            progress(0, 0, "Putting annotations in correspondence")
            examples = [
                Example(f"{Key(image.name, plane)} #{number}", partial(_read, image, plane), shape)
                for plane, shapes in shapes_on().items()
                for number, shape in enumerate(shapes, 1)
            ]
            with self.session.keeping_model():
                return train(examples, settings, progress=progress)

        self.session.jobs.prepare_engine()
        self.job.start(work, self.session.set_model)

    def save(self, file: FileName) -> None:
        model = self.session.need_model()
        self._saving.start(lambda _: model.save(file), lambda _: self.session.say(f"Saved {file}"))


class LayerSearch:
    """The plane on show is searched in view, and any others after it."""

    def __init__(self, viewer: napari.Viewer) -> None:
        self.viewer, self.session, self.settings = viewer, Session(), SearchSettings()
        self.replay = Replay(self.session)
        self.canvas = NapariCanvas(viewer, self.session, "AAM live")
        self.overlays = Overlays(self.canvas, Editing(self.session), self.replay)
        self.job = self.session.job("Searching", needs_engine=True)
        self.canvas.listen(viewer.dims.events.current_step, self._on_slider)

    def search(self, layer: ImageLayer, model: "Model | FileName", every: bool, all_planes: bool) -> None:
        """`model` may be a model's file. `every` finds all the objects on a plane."""
        image, settings = image_of(layer), self.settings
        plane = plane_under_sliders(layer, image, self.viewer.dims.point)

        def prepare(_: Progress) -> tuple["Model", np.ndarray]:
            from napari_aam.io.model.file import load_model  # numba is slow to import

            return load_model(model) if isinstance(model, str | os.PathLike) else model, _read(image, plane)

        def watch(prepared: tuple["Model", np.ndarray]) -> None:
            loaded, pixels = prepared
            self.session.model, self.session.plane = loaded, ShownPlane(Key(image.name, plane), pixels, image)
            self.canvas.lay_over(layer)
            self.replay.run(self.job, loaded, partial(find, loaded, pixels, settings, every), finish)

        def finish(search: SearchRun) -> bool:
            self.job.start(partial(search_rest, search), add)
            return True

        def search_rest(search: SearchRun, progress: Progress) -> tuple[list, dict[int, Sequence[Fit]]]:
            found: dict[int, Sequence[Fit]] = {plane: search.fits}
            for other in sorted(set(range(image.planes)) - {plane}) if all_planes else ():
                progress(len(found), image.planes, "Searching the other planes")
                found[other] = find(search.model, _read(image, other), settings, every, lambda _: None)
            shapes = {other: [fit.shape for fit in fits] for other, fits in sorted(found.items())}
            return result_data(image, shapes, layer.ndim > 2, progress), found

        def add(result: tuple[list, dict[int, Sequence[Fit]]]) -> None:
            add_results(self.viewer, layer, result[0])
            self.session.say(_doubts(result[1]))

        self.session.jobs.prepare_engine()
        self.job.start(prepare, watch)

    def _on_slider(self) -> None:
        """The overlays belong to the plane that was searched."""
        layer, plane = self.canvas.image_layer, self.session.plane
        if (
            layer
            and plane
            and plane_under_sliders(layer, plane.info, self.viewer.dims.point) != plane.key.plane
        ):
            self.replay.put_away()


def _read(image: Image, plane: int) -> np.ndarray:
    return plain_if_grey(image.read_channels(plane))


def _doubts(found: dict[int, Sequence[Fit]]) -> str:
    flagged = [str(plane) for plane, fits in sorted(found.items()) if any(fit.needs_review for fit in fits)]
    return f"Check the results on planes {', '.join(flagged)}." if flagged and len(found) > 1 else ""


def _matched(image: Image, drawn: dict[int, list[Shape]]) -> dict[int, list[Shape]]:
    """Free outlines, with the same points on each."""
    every = [shape for shapes in drawn.values() for shape in shapes]
    readers = [partial(_read, image, plane) for plane, shapes in drawn.items() for _ in shapes]
    alike = iter(put_in_correspondence(every, readers) if len(every) > 1 else map(densify, every))
    return {plane: [next(alike) for _ in shapes] for plane, shapes in drawn.items()}


def _masks_on(layer: ImageLayer, image: Image, labels: Labels, shown: int) -> dict[int, partial]:
    """A reader of the mask of each plane. Labels without the stack's axes count for the plane on show."""
    data = labels.data[0] if labels.multiscale else labels.data
    extent = (*(axis.length for axis in image.axes), *image.known_size)
    corner = slice(-3, None)
    if tuple(data.shape) not in (extent, extent[-2:]) or not np.allclose(
        world_matrix(labels)[corner, corner], world_matrix(layer)[corner, corner]
    ):
        raise AamError(f"{labels.name!r} does not have the size and scale of {layer.name!r}. Choose its own.")
    places = {plane: image.stored_indices(plane)[0] for plane in range(image.planes)}
    return {
        plane: partial(lambda place: np.array(data[place]), place)
        for plane, place in (places if data.ndim > 2 else {shown: ()}).items()
    }


def _traced(image: Image, masks: dict[int, partial], known: LabelOrigins) -> dict[int, list[Shape]]:
    def own(plane: int) -> np.ndarray:
        return accepted_part(masks[plane](), known, lambda origin: origin)[0]

    if not (painted := [plane for plane, read in masks.items() if read().any()]):
        raise AamError("The Labels layer is empty. Paint the object on a few planes first.")
    if not (planes := [plane for plane in painted if own(plane).any()]):
        raise AamError(_ONLY_RESULTS)
    names = [str(Key(image.name, plane)) for plane in planes]
    readers = [partial(_read, image, plane) for plane in planes]
    return dict(zip(planes, shapes_from_masks(map(own, planes), names, readers), strict=True))
