"""A bean-shaped organ with a brighter core, in thick slices, among blobs of the same brightness."""

import numpy as np
from scipy import ndimage

from napari_aam.engine.geometry.pose import Pose3D
from napari_aam.engine.volume.rotations import random_turn
from napari_aam.engine.volume.voxels import Volume, grid_points

SIZE, SPACING = (32, 64, 64), (1.5, 1.0, 1.0)  # voxels, and millimetres
LANDMARKS = {
    "upper pole": (0, -17, 0),
    "lower pole": (0, 17, 0),
    "hilum": (5, 0, 0),
    "back": (-10, 0, 0),
    "bump": (-3, -8, 10),
}


def draw(rng: np.random.Generator) -> tuple[Volume, np.ndarray, np.ndarray, tuple[str, ...]]:
    """The volume, its labels (1 the cortex, 2 the core), the landmarks and their names."""
    volume = Volume(np.empty(SIZE, np.uint8), spacing=SPACING)
    world = grid_points(volume.affine, SIZE)
    pose = Pose3D(random_turn(rng, 15), rng.uniform(0.9, 1.1), world.mean(axis=0) + rng.uniform(-4, 4, 3))
    waves, phases, pushes = rng.normal(0, 0.08, (3, 6)), rng.uniform(0, 7, 6), rng.normal(0, 0.7, (6, 3))

    def bend(points: np.ndarray) -> np.ndarray:
        return np.sin(points @ waves + phases) @ pushes

    places = pose.undo(world)
    places += bend(places)

    def depth(centre: tuple[float, ...], radii: tuple[float, ...]) -> np.ndarray:
        """About how far each voxel lies inside an ellipsoid, in millimetres."""
        return (1 - np.linalg.norm((places - centre) / radii, axis=1)) * min(radii)

    organ = np.maximum(depth((0, 0, 0), (10, 17, 8)), depth((-3, -8, 6), (4, 4, 4)))
    organ = np.minimum(organ, -depth((11, 0, 0), (6, 6, 12)))
    core = np.minimum(depth((0, 2, 0), (6, 9, 4.5)), organ)
    blobs = [
        depth(tuple(pose.undo(world[rng.integers(len(world))])), tuple(rng.uniform(4, 9, 3)))
        for _ in range(7)
    ]
    others = np.minimum(np.max(blobs, axis=0), -organ - 1.5)
    values = 60 + sum(
        gain * np.clip(part + 0.5, 0, 1) for gain, part in ((70, others), (70, organ), (60, core))
    )
    shading = ndimage.gaussian_filter(rng.normal(0, 150, SIZE), 3)
    volume.data[:] = np.clip(np.reshape(values, SIZE) + shading + rng.normal(0, 8, SIZE), 0, 255)

    landmarks = wanted = np.array(list(LANDMARKS.values()), float)
    for _ in range(20):
        landmarks = wanted - bend(landmarks)
    labels = ((organ > 0).astype(np.uint8) + (core > 0)).reshape(SIZE)
    return volume, labels, pose.apply(landmarks), tuple(LANDMARKS)
