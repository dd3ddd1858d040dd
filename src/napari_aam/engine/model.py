"""A trained Active Appearance Model, and what can be asked of it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from napari_aam.engine.appearance.combined import CombinedModel
from napari_aam.engine.appearance.overlay import Overlay, Painter
from napari_aam.engine.compute import one_blas_thread
from napari_aam.engine.geometry.adoption import relabelled
from napari_aam.engine.geometry.pose import Pose
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.geometry.template import Template
from napari_aam.engine.image.channels import ChannelChoice, as_plane
from napari_aam.engine.image.network.weights import weights_file
from napari_aam.engine.image.pyramid import Pyramid
from napari_aam.engine.progress import Progress, silent
from napari_aam.engine.search.classic.classic_searcher import ClassicSearcher
from napari_aam.engine.search.fit import Fit, Watch
from napari_aam.engine.search.following import track_series
from napari_aam.engine.search.found import REVIEW_BELOW, one_per_object
from napari_aam.engine.search.given import centre_box, pose_and_points
from napari_aam.engine.search.pins import bent_to_pins, checked_numbers, checked_pins
from napari_aam.engine.search.ranges import PoseRanges
from napari_aam.engine.search.refined.searcher import RefinedSearcher
from napari_aam.engine.search.request import Pins, Request
from napari_aam.engine.search.result import fit_of
from napari_aam.engine.search.validation import Validation
from napari_aam.engine.search.watcher import Watcher
from napari_aam.engine.settings import SearchSettings, TrainSettings
from napari_aam.engine.statistics.elastic import ElasticPrior
from napari_aam.engine.stored import StoredModel

MARGIN = 0.6  # of the object's diagonal: how much of the image around it a search reads


@dataclass(frozen=True, eq=False, repr=False)
class Model(StoredModel):
    """A trained Active Appearance Model, from `train` or `load_model`.

    Attributes
    ----------
    settings : TrainSettings
        What it was trained with.
    mean_shape : Shape
        The examples' average shape, centred on zero, at their average size and angle.

    Examples
    --------
    >>> *examples, new = aam.sample("ring", 4)
    >>> model = aam.train(examples)
    >>> model.search(new.image).needs_review
    False
    """

    settings: TrainSettings
    mean_shape: Shape
    channels: ChannelChoice
    ranges: PoseRanges
    appearance: CombinedModel
    prior: ElasticPrior
    searcher: ClassicSearcher | RefinedSearcher

    @property
    def method(self) -> str:
        return self.settings.method

    @property
    def is_deep(self) -> bool:
        return self.method == "refined" and self.settings.features == "deep"

    def fetch_weights(self, progress: Progress | None = None) -> None:
        if self.is_deep:
            weights_file(progress or silent)

    @property
    def template(self) -> Template:
        """The names of its landmarks and paths, and the measurements defined on them."""
        return Template.of(self.mean_shape)

    def with_template(self, template: Template) -> "Model":
        """The same model with other names and measurements. Other points would need another training.

        Parameters
        ----------
        template : Template
            An edited version of its own.

        Examples
        --------
        >>> model = aam.train(aam.sample("ring", 3))
        >>> editor = aam.TemplateEditor(model.template)
        >>> editor.measure("wall thickness", "thickness", "wall", "cavity")
        >>> model.with_template(editor.template).save("ring.aam")
        """
        new = relabelled(self.template, template)
        return self if new == self.template else replace(self, mean_shape=new.shape(self.mean_shape.points))

    @property
    def validation(self) -> Validation | None:
        """How the search did on left-out examples. None for the classic method, and for older files."""
        return self.searcher.validation if isinstance(self.searcher, RefinedSearcher) else None

    @property
    def example_count(self) -> int:
        """How many examples it learned from."""
        return len(self.ranges.scales)

    @property
    def variance_explained(self) -> dict[str, np.ndarray]:
        """Each kept mode's share of the variance, for the shape, texture and combined models."""
        parts = self.appearance
        return {
            "shape": parts.shape_shares,
            "texture": parts.texture_shares,
            "combined": parts.combined_shares,
        }

    @one_blas_thread()
    def search(
        self,
        image: ArrayLike,
        start: Shape | None = None,
        *,
        pinned: Pins | None = None,
        within: Sequence[float] | None = None,
        near: Sequence[float] | None = None,
        settings: SearchSettings | None = None,
        watch: Watch | None = None,
        **changes: Any,
    ) -> Fit:
        """Fit the model to the best object in an image.

        Parameters
        ----------
        image : array of shape (rows, columns) or (rows, columns, channels)
        start : Shape, optional
            Refine this shape instead of looking through the whole image.
        pinned : dict, optional
            Point indices, each with the (row, column) where that point must end.
        within : (top, left, bottom, right), optional
            A box that holds the object's centre.
        near : (row, column), optional
            A point on the object.
        settings : SearchSettings, optional
        watch : callable, optional
            Called with each `Step` of the search. It may raise `Cancelled`.
        **changes
            Fields of `SearchSettings`, such as ``angles=(-20, 20)``.

        Returns
        -------
        Fit

        Examples
        --------
        >>> *examples, new = aam.sample("ring", 4)
        >>> fit = aam.train(examples).search(new.image, near=(128, 128))
        >>> fit.shape.points.shape
        (48, 2)
        """
        settings, pins = (
            (settings or SearchSettings()).updated(**changes),
            checked_pins(pinned, len(self.prior.mean)),
        )
        if start is None:
            request = self._request(image, settings, watch, pins, within, near)
            return fit_of(request, self.searcher.find(request))
        pose, aligned = self.align(start)
        request = self._request(self._pyramid_around(image, pose.apply(aligned), pins), settings, watch, pins)
        aligned = pose.undo(bent_to_pins(self.prior, pose, aligned, pins))
        return fit_of(request, self.searcher.fit(request, pose, aligned))

    @one_blas_thread()
    def search_all(
        self,
        image: ArrayLike,
        *,
        within: Sequence[float] | None = None,
        settings: SearchSettings | None = None,
        watch: Watch | None = None,
        **changes: Any,
    ) -> list[Fit]:
        """Fit the model to every object in an image.

        Parameters
        ----------
        image, within, settings, watch, **changes
            As for `search`.

        Returns
        -------
        list of Fit
            One for each object that the model is confident of, the most confident first.

        Examples
        --------
        >>> *examples, new = aam.sample("ring", 4)
        >>> len(aam.train(examples).search_all(np.hstack([new.image, new.image])))
        2
        """
        request = self._request(image, (settings or SearchSettings()).updated(**changes), watch, {}, within)
        request = replace(request, use_position_prior=False)
        found = [each for each in self.searcher.find_all(request) if each.match >= REVIEW_BELOW]
        inside = [each for each in found if not request.constraint_penalty(each.points[None])[0]]
        fits = [fit_of(request, each) for each in one_per_object(self.mean_shape, inside)]
        return sorted(fits, key=lambda fit: -fit.confidence)

    def track(
        self,
        frames: Iterable[ArrayLike],
        start: Shape | None = None,
        *,
        settings: SearchSettings | None = None,
        watch: Watch | None = None,
        progress: Progress = silent,
        **changes: Any,
    ) -> list[Fit]:
        """Follow one object through frames or slices, searching afresh whenever confidence drops.

        Parameters
        ----------
        frames : iterable of images
        start : Shape, optional
            Where the object is in the first frame. By default it is searched for.
        settings, watch, **changes
            As for `search`.
        progress : callable, optional
            Called with (done, total, activity). It may raise `Cancelled`.

        Returns
        -------
        list of Fit
            One for each frame.

        Examples
        --------
        >>> *examples, new = aam.sample("ring", 4)
        >>> len(aam.train(examples).track([new.image, np.roll(new.image, 4, axis=1)]))
        2
        """
        settings = (settings or SearchSettings()).updated(**changes)

        def search(frame: ArrayLike, begin: Shape | None) -> Fit:
            return self.search(frame, begin, settings=settings, watch=watch)

        return track_series(search, frames, start, lambda fit: fit.shape, progress)

    @one_blas_thread()
    def follow(self, image: ArrayLike, shape: Shape) -> Callable[[Pins], Shape]:
        """A quick function from pinned points to `shape` fitted around them, for following a drag."""
        pose, aligned = self.align(shape)
        request = self._request(
            self._pyramid_around(image, pose.apply(aligned), {}), SearchSettings(), None, {}
        )
        follower = self.searcher.follower(request, pose, aligned)

        @one_blas_thread()
        def around(pinned: Pins) -> Shape:
            pins = checked_pins(pinned, len(self.prior.mean))
            points = follower(pins, pose.undo(bent_to_pins(self.prior, pose, aligned, pins)))
            for index, place in pins.items():
                points[index] = place
            return self.mean_shape.with_points(points)

        around({})  # reduces the image now, not during the drag
        return around

    @one_blas_thread()
    def first_step(self, pyramid: Pyramid, shape: Shape) -> np.ndarray:
        """Where one prediction of the coarsest AAM takes the shape's points."""
        return self.searcher.first_step(
            self._request(pyramid, SearchSettings(), None, {}), *self.align(shape)
        )

    @one_blas_thread()
    def overlay(self, image: ArrayLike, shape: Shape, parameters: np.ndarray | None = None) -> Overlay:
        """The synthesized texture and the residual under `shape`. `parameters` default to the closest."""
        pose, aligned = self.align(shape)
        pyramid = self._pyramid_around(image, pose.apply(aligned), {}, margin=0.2)
        seen, mean, deviation = self.appearance.observe(pyramid, pose, aligned)
        if parameters is None:
            parameters = self.appearance.project(aligned, seen)
        texture = self.appearance.levels[0].synthesize(parameters)
        shown = texture * deviation + mean
        whole = np.asarray(
            as_plane(image)[:: max(1, pyramid.size[0] // 256), :: max(1, pyramid.size[1] // 256)]
        )
        low, high = (0, 255) if whole.dtype == np.uint8 else (np.nanmin(whole), np.nanmax(whole))
        shown = (shown * pyramid.span + pyramid.offset - float(low)) / (float(high) - float(low) or 1)
        return self._painter.paint(pose.apply(self.appearance.mesh.extend(aligned)), shown, seen - texture)

    def synthesize(self, deviations: ArrayLike = ()) -> tuple[Shape, Overlay]:
        """The shape and texture at these standard deviations along the first combined modes (8 and 9)."""
        parameters = np.zeros(len(self.appearance.mesh_modes))
        given = np.ravel(deviations)[: len(parameters)]
        parameters[: len(given)] = given
        level, mesh = self.appearance.levels[0], self.appearance.meshes(parameters)
        low, high = level.mean.min() - 0.3, level.mean.max() + 0.3
        texture = (level.synthesize(parameters) - low) / (high - low)
        shape = self.mean_shape.with_points(mesh[: self.appearance.point_count])
        return shape, self._painter.paint(mesh, texture, np.zeros_like(texture))

    def __repr__(self) -> str:
        return (
            f"Model({self.settings.method}, {self.settings.region}, {self.example_count} examples, "
            f"{len(self.mean_shape.points)} points, {len(self.appearance.mesh_modes)} modes)"
        )

    @cached_property
    def _painter(self) -> Painter:
        return Painter(self.appearance)

    def align(self, shape: Shape) -> tuple[Pose, np.ndarray]:
        """A shape's pose, and its points in the mean shape's frame with the missing ones filled in."""
        return pose_and_points(shape, self.mean_shape, self.prior)

    def _pyramid_around(
        self, image: ArrayLike, points: np.ndarray, pins: Pins, margin: float = MARGIN
    ) -> Pyramid:
        return Pyramid.around(image, np.vstack([points, *pins.values()]), margin, self.channels)

    def _request(
        self,
        image: ArrayLike | Pyramid,
        settings: SearchSettings,
        watch: Watch | None,
        pins: Pins,
        within: Sequence[float] | None = None,
        near: Sequence[float] | None = None,
    ) -> Request:
        size = image.size if isinstance(image, Pyramid) else np.array(as_plane(image).shape[:2])
        click = None if near is None else checked_numbers(near, 2, "near")
        radius = np.linalg.norm(self.mean_shape.points, axis=1).max() * self.ranges.scale_limits(settings)[1]
        box = centre_box(size, within, [*pins.values(), *([] if click is None else [click])], radius)
        if not isinstance(image, Pyramid):
            reach = (1 + 2 * MARGIN) * radius
            image = Pyramid(image, (box[0] - reach, box[1] + reach), self.channels)
        parts = self.mean_shape, self.ranges, self.appearance, self.prior
        told = bool(pins) or within is not None or near is not None
        return Request(image, *parts, settings, box, Watcher(self.mean_shape, watch), click, pins, not told)
