"""A trained 3D model, and what can be asked of it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from napari_aam.engine.compute import one_blas_thread
from napari_aam.engine.geometry.adoption import relabelled
from napari_aam.engine.geometry.pose import Pose3D
from napari_aam.engine.geometry.template import Template
from napari_aam.engine.progress import Progress, silent
from napari_aam.engine.search.following import track_series
from napari_aam.engine.settings import SearchSettings, TrainSettings
from napari_aam.engine.statistics.elastic import ElasticPrior
from napari_aam.engine.stored import StoredModel
from napari_aam.engine.volume import fitting
from napari_aam.engine.volume.all_objects import find_all
from napari_aam.engine.volume.atlas import Atlas, SpaceWarp
from napari_aam.engine.volume.volume_appearance import VolumeAppearance, VolumeOverlay
from napari_aam.engine.volume.volume_fit import LabelCrop, SurfaceMesh, VolumeFit, VolumeWatch
from napari_aam.engine.volume.volume_search import VolumeSearcher
from napari_aam.engine.volume.voxel_labels import VoxelClassifier
from napari_aam.engine.volume.voxels import Volume, as_volume

Points = VolumeFit | ArrayLike
WorldPins = Mapping[int, ArrayLike]


@dataclass(frozen=True, eq=False, repr=False)
class VolumeModel(StoredModel):
    """What `train` learns from volumes. Points are (x, y, z) in world coordinates.

    A shape is an array (points, 3): the landmarks, then points on the labels' surfaces. Wherever one is
    asked for, a `VolumeFit` will do, and so will the landmarks alone, with NaN for unknown ones.

    Attributes
    ----------
    landmark_names : tuple of str
        One for each landmark. Empty for a model of labels alone.
    template : Template
        The landmarks' names, and the measurements defined on them.
    label_values : tuple of int
        The labels' numbers. Empty for a model of landmarks alone.
    mean_points : array of shape (points, 3)
        The mean shape, centred on zero.
    mirrored_examples : tuple of str
        The examples that are mirror images of the others. If there are any, searches try both sides.

    Examples
    --------
    >>> model = aam.train(aam.sample("kidney", 2))
    >>> model.label_values, model.example_count
    ((1, 2), 2)
    """

    settings: TrainSettings
    template: Template
    channel_count: int
    searcher: VolumeSearcher
    appearance: VolumeAppearance
    atlas: Atlas | None
    classifier: VoxelClassifier | None
    example_names: tuple[str, ...] = ()  # never saved, since they may name patients

    def with_template(self, template: Template) -> "VolumeModel":
        """The same model with other names and measurements. Other landmarks would need another training.

        Parameters
        ----------
        template : Template
            An edited version of its own.

        Examples
        --------
        >>> model = aam.train(aam.sample("kidney", 2))
        >>> editor = aam.TemplateEditor(model.template)
        >>> editor.measure("length", "distance", "upper pole", "lower pole")
        >>> model.with_template(editor.template).save("kidney.aam")
        """
        new = relabelled(self.template, template)
        return self if new == self.template else replace(self, template=new)

    @property
    def method(self) -> str:
        return "volume"

    @property
    def prior(self) -> ElasticPrior:
        return self.searcher.prior

    @property
    def mean_points(self) -> np.ndarray:
        return self.prior.mean

    @property
    def landmark_names(self) -> tuple[str, ...]:
        return tuple(part.name or str(number) for number, part in enumerate(self.template.landmarks, 1))

    @property
    def label_values(self) -> tuple[int, ...]:
        return self.atlas.values if self.atlas else ()

    @property
    def example_count(self) -> int:
        return len(self.searcher.finder.scales)

    @property
    def mirrored_examples(self) -> tuple[str, ...]:
        names = self.example_names or (f"example {n + 1}" for n in range(self.example_count))
        return tuple(compress(names, self.searcher.finder.mirrored))

    @property
    def variance_explained(self) -> dict[str, np.ndarray]:
        """Each kept mode's share of the variance, for the shape, texture and combined models."""
        return {kind: getattr(self.appearance, f"{kind}_shares") for kind in ("shape", "texture", "combined")}

    @one_blas_thread()
    def search(
        self,
        volume: Volume | ArrayLike,
        start: Points | None = None,
        *,
        pinned: WorldPins | None = None,
        within: ArrayLike | None = None,
        near: ArrayLike | None = None,
        settings: SearchSettings | None = None,
        watch: VolumeWatch | None = None,
        **changes: Any,
    ) -> VolumeFit:
        """Fit the model to the best object in a volume, in any orientation.

        Parameters
        ----------
        volume : Volume or array
        start : VolumeFit or shape, optional
            Refine this, such as the previous time point's fit, and look nowhere else.
        pinned : dict, optional
            From a point's index to the (x, y, z) where it must end.
        within : array of shape (corners, 3), optional
            Two or more points whose box holds the object's centre.
        near : (x, y, z), optional
            A point on or in the object.
        settings : SearchSettings, optional
            Of its fields, ``scales``, ``mirror`` and ``candidates`` apply to volumes.
        watch : callable, optional
            Called with each `VolumeStep`. It may raise `Cancelled`.
        **changes
            Fields of `SearchSettings`.

        Examples
        --------
        >>> *examples, new = aam.sample("kidney", 3)
        >>> aam.train(examples).search(new.volume, near=new.landmarks[0]).needs_review
        False
        """
        volume = as_volume(volume)
        request = fitting.checked_request(
            self, volume, (settings or SearchSettings()).updated(**changes), pinned, within, near, watch
        )
        if start is None:
            placements, pyramid = self.searcher.find(request)
        else:
            begun = fitting.bent(self.prior, fitting.placement_of(self, start), request.pins)
            placements, pyramid = self.searcher.fit(request, begun)
        return fitting.finish(self, volume, request, placements, pyramid)

    @one_blas_thread()
    def search_all(
        self,
        volume: Volume | ArrayLike,
        *,
        within: ArrayLike | None = None,
        settings: SearchSettings | None = None,
        watch: VolumeWatch | None = None,
        **changes: Any,
    ) -> list[VolumeFit]:
        """Every convincing object in a volume, once each and the most confident first.

        Parameters
        ----------
        volume, within, settings, watch, **changes
            As for `search`.

        Examples
        --------
        >>> *examples, new = aam.sample("kidney", 3)
        >>> len(aam.train(examples).search_all(new.volume))
        1
        """
        volume = as_volume(volume)
        request = fitting.checked_request(
            self, volume, (settings or SearchSettings()).updated(**changes), None, within, None, watch
        )
        fits = [
            fitting.finish(self, volume, request, [each], pyramid)
            for each, pyramid in find_all(self.searcher, request)
        ]
        return sorted(fits, key=lambda fit: -fit.confidence)

    def track(
        self,
        volumes: Iterable[Volume | ArrayLike],
        start: Points | None = None,
        *,
        settings: SearchSettings | None = None,
        watch: VolumeWatch | None = None,
        progress: Progress = silent,
        **changes: Any,
    ) -> list[VolumeFit]:
        """Follow one object through time points, searching afresh whenever confidence drops.

        Parameters
        ----------
        volumes : iterable of Volume
        start, settings, watch, **changes
            As for `search`. `start` is for the first volume.
        progress : callable, optional
            Called with (done, total, activity). It may raise `Cancelled`.

        Examples
        --------
        >>> *examples, new = aam.sample("kidney", 3)
        >>> len(aam.train(examples).track([new.volume, new.volume]))
        2
        """

        def search(volume: Volume | ArrayLike, begin: Points | None) -> VolumeFit:
            return self.search(volume, begin, settings=settings, watch=watch, **changes)

        return track_series(search, volumes, start, lambda fit: fit, progress)

    @one_blas_thread()
    def follow(self, volume: Volume | ArrayLike, shape: Points) -> Callable[[WorldPins], np.ndarray]:
        """A quick function from pinned points to `shape` fitted around them, for following a drag."""
        return fitting.follower(self, as_volume(volume), shape)

    @one_blas_thread()
    def labels(self, volume: Volume | ArrayLike, shape: Points) -> LabelCrop:
        """The labels that a shape gives on the volume's own grid. ``.whole()`` is the full array."""
        volume, placement = as_volume(volume), fitting.placement_of(self, shape)
        return fitting.label_crop(self, volume, placement, fitting.pyramid_around(self, volume, placement))

    @one_blas_thread()
    def points_on(self, labels: Volume | ArrayLike, start: Points | None = None) -> np.ndarray:
        """The model's points laid on a label volume, such as a corrected one, from a `start` if known."""
        return fitting.points_on(self, as_volume(labels), start)

    @one_blas_thread()
    def surfaces(self, shape: Points) -> list[SurfaceMesh]:
        """A mesh for each label of a shape. There are none for a model of landmarks alone."""
        if self.atlas is None:
            return []
        placement = fitting.placement_of(self, shape)
        warp = SpaceWarp(self.atlas.on_surfaces(self.mean_points), self.atlas.on_surfaces(placement.aligned))
        turn = -1 if placement.pose.mirrored else 1
        return [
            SurfaceMesh(value, placement.pose.apply(warp(vertices)), triangles[:, ::turn])
            for value, (vertices, triangles) in zip(self.atlas.values, self.atlas.meshes, strict=True)
        ]

    @one_blas_thread()
    def overlay(self, volume: Volume | ArrayLike, shape: Points) -> VolumeOverlay:
        """The synthesized texture that comes closest to the volume under a shape, and the residual."""
        placement = fitting.placement_of(self, shape)
        pyramid = fitting.pyramid_around(self, as_volume(volume), placement)
        return self.appearance.overlay(pyramid, self.mean_points, placement.pose, placement.aligned)

    def shape_at(self, deviations: ArrayLike = ()) -> np.ndarray:
        """The shape at these standard deviations along the first combined modes, centred on zero."""
        return self.mean_points + np.tensordot(self._parameters(deviations), self.appearance.point_modes, 1)

    @one_blas_thread()
    def synthesize(self, deviations: ArrayLike = ()) -> tuple[np.ndarray, Volume]:
        """The same shape with its texture, which has mean 0 and deviation 1, and is NaN outside."""
        parts, points = self.appearance, self.shape_at(deviations)
        texture = parts.mean_texture + self._parameters(deviations) @ parts.texture_modes
        return points, parts.paint([texture], self.mean_points, Pose3D(np.eye(3), 1, np.zeros(3)), points)[0]

    def _parameters(self, deviations: ArrayLike) -> np.ndarray:
        count = len(self.appearance.point_modes)
        return np.concatenate([np.ravel(deviations), np.zeros(count)])[:count]

    def __repr__(self) -> str:
        return (
            f"VolumeModel({self.example_count} examples, {len(self.label_values)} labels, "
            f"{len(self.landmark_names)} landmarks, {len(self.appearance.point_modes)} modes)"
        )
