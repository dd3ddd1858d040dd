"""A small job that runs every 3D kernel, so that they can be compiled ahead of their first use."""

import numpy as np

from napari_aam.engine.geometry.pose import Pose3D
from napari_aam.engine.volume.atlas import SpaceWarp
from napari_aam.engine.volume.filter_bank import BALL, REACH, FilterBank
from napari_aam.engine.volume.point_detectors import PATCH, PointDetectors
from napari_aam.engine.volume.resampling import VolumePyramid
from napari_aam.engine.volume.voxels import Volume


def use_volume_kernels() -> None:
    volume = Volume(np.zeros((2 * REACH + 1,) * 3, np.float32))
    detectors = PointDetectors(1.0, np.arange(2), np.zeros((2, PATCH), np.float32), np.ones(2), np.ones(2))
    pyramid = VolumePyramid(volume, (0,), 1.0, volume.whole)
    detectors.respond(pyramid, Pose3D(np.eye(3), 1.0, np.zeros(3)), np.zeros((2, 3)))
    FilterBank(np.ones((1, len(BALL)), np.float32)).best_matches(volume.data[None], peaks_only=False)
    SpaceWarp(np.eye(3), np.eye(3))
