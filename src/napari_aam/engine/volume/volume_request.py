"""One search in a volume: what the user knows, and the poses that it starts from."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import product

import numpy as np

from napari_aam.engine.compute import in_threads
from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.distances import diagonal
from napari_aam.engine.settings import SearchSettings
from napari_aam.engine.volume.filter_bank import REACH
from napari_aam.engine.volume.pose_search import OBJECT_RADIUS, PoseFinder, Proposals
from napari_aam.engine.volume.resampling import VolumePyramid
from napari_aam.engine.volume.rotations import even_rotations
from napari_aam.engine.volume.volume_fit import VolumeWatch
from napari_aam.engine.volume.voxels import Volume, box_corners, window_corners

TILE = 56  # finder cells along each side of the part of a volume that is in memory at once
MOST_TILES = 4096  # several hours' work
READ_STEP = 0.2  # cells: a tile's voxel size, fine enough for the finder and the two coarsest levels


@dataclass(frozen=True, eq=False)
class VolumeRequest:
    """One search of a canonical `volume`. `box` (2, 3) bounds the object's centre; `click` is on it."""

    volume: Volume
    settings: SearchSettings
    pins: Mapping[int, np.ndarray] = field(default_factory=dict)
    box: np.ndarray | None = None
    click: np.ndarray | None = None
    watch: VolumeWatch | None = None

    def misses_by(self, points: np.ndarray) -> float:
        """How far a shape is from the user's box, click and pins, over its diagonal."""
        centre, distance = points.mean(axis=0), 0.0
        if self.box is not None:
            distance += float(np.linalg.norm(centre - centre.clip(*self.box)))
        if self.click is not None:  # its distance from the convex hull
            directions = even_rotations(100)[:, 0]
            distance += max((directions @ self.click - (points @ directions.T).max(axis=0)).max(), 0)
        if self.pins:
            distance += np.linalg.norm(points[list(self.pins)] - list(self.pins.values()), axis=1).mean()
        return distance / diagonal(points)

    def sides(self, finder: PoseFinder) -> tuple[bool, ...]:
        """Whether to look for the object as the examples mostly were (False), and for its mirror image."""
        both = self.settings.mirror == "both" or (self.settings.mirror == "auto" and finder.mirrored.any())
        return (False, True) if both else (False,)

    def proposals(
        self, finder: PoseFinder, channels: tuple[int, ...], sides: tuple[bool, ...], peaks_only: bool
    ) -> Iterator[tuple[VolumePyramid, list[Proposals]]]:
        """For each tile of the volume, its coarse pyramid and its poses: at usual rotations, and at any."""
        scales = finder.sizes(self.settings.scales, peaks_only)
        least, most = finder.cell * scales[[0, -1]]
        for region in self._tiles(least, most):
            window = self.volume.window_around(region, (REACH + 4) * most)
            pyramid = VolumePyramid(self.volume, channels, READ_STEP * least, window)
            propose = partial(finder.propose, pyramid, region, sides=sides, peaks_only=peaks_only)
            found = in_threads(propose, scales)
            yield pyramid, [Proposals.joined(kind) for kind in zip(*found, strict=True)]

    def _tiles(self, least_cell: float, most_cell: float) -> Iterator[np.ndarray]:
        """The corners of boxes that together hold every place where the object's centre may be."""
        volume, window = self.volume, self.volume.whole
        if known := [*self.pins.values(), *([] if self.click is None else [self.click])]:
            window = volume.window_around(np.mean(known, axis=0)[None], (OBJECT_RADIUS + 1) * most_cell)
        elif self.box is not None:
            window = volume.window_around(box_corners(*self.box), 0)
        low, high = window_corners(window)[[0, -1]]
        counts = np.ceil((high - low + 1) * volume.spacing / (TILE * least_cell))
        ratio = (volume.size * volume.spacing).max() / (2 * OBJECT_RADIUS * least_cell)
        if counts.prod() > MOST_TILES or ratio < 0.3 or volume.spacing.min() > 3 * most_cell:
            raise AamError(
                f"The volume is {ratio:.3g} times as long as the model's object, with voxels of "
                f"{volume.spacing.min():.3g}. Check its voxel size and unit. If they are right and it is "
                "large, search within a box."
            )
        side = (high - low) / counts
        for tile in product(*map(range, counts.astype(int))):
            yield volume.to_world(box_corners(low + side * tile, low + side * tile + side))
