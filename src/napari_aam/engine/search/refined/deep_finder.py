"""Finds poses in the wide view: at each, the landmarks' deep maps vote for where the centre is."""

import numpy as np
from scipy import ndimage

from napari_aam.engine.compute import kernel
from napari_aam.engine.geometry.pose import Pose
from napari_aam.engine.search.ranges import Turns
from napari_aam.engine.search.refined.deep_maps import DeepMaps
from napari_aam.engine.search.refined.peaks import Peaks, local_maxima
from napari_aam.engine.search.request import Request

SLACK = 3  # map pixels across, within which a landmark may vote: shapes differ from the mean


def find_deep_peaks(deep: DeepMaps, request: Request, turns: Turns, scales: np.ndarray) -> Peaks:
    """A score of 1 is a response like the examples' at every landmark."""
    count, frame = len(deep.chosen), deep.frame
    maps = ndimage.maximum_filter(deep.maps[:count].clip(-0.2, 1.0), (1, SLACK, SLACK)) / np.float32(count)
    landmarks, size = request.prior.mean[deep.chosen], np.array(maps.shape[1:])
    low, high = np.clip(np.rint(frame.undo(request.box)).astype(int), 0, size - 1)
    found = []
    for scale in scales:
        poses = [Pose(scale / frame.scale * np.exp(1j * angle), 0, side) for angle, side in turns]
        offsets = np.rint([pose.apply(landmarks) for pose in poses]).astype(np.int64)
        rows = local_maxima(_votes(maps, offsets), *low, *(high - low + 1))
        rows[:, 2:] = frame.apply(rows[:, 2:] + low)
        found.append(rows)
    return Peaks.of(found, turns, scales)


@kernel
def _votes(maps: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """(poses, h, w): the sum of `maps` (k, h, w), each shifted back by its offset (poses, k, 2)."""
    count, height, width = maps.shape
    votes = np.zeros((len(offsets), height, width), np.float32)
    for pose in range(len(offsets)):
        for k in range(count):
            down, right = offsets[pose, k, 0], offsets[pose, k, 1]
            first, last = max(0, -right), min(width, width - right)
            for y in range(max(0, -down), min(height, height - down) if first < last else 0):
                target, source = votes[pose, y, first:last], maps[k, y + down, first + right :]
                for x in range(last - first):
                    target[x] += source[x]
    return votes
