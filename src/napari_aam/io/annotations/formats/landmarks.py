"""Line up the landmarks of several specimens by their names."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from napari_aam.engine.geometry.shape import Shape

FEWEST_LANDMARKS = 3  # of a specimen, where a file has to be split into specimens without being told how


def landmark_names(shape: Shape) -> list[str]:
    """The names of the lone landmarks if each has one of its own, and otherwise none."""
    names = [shape.names[at] for at in shape.lone] if shape.names else []
    return names if len(set(names) - {""}) == len(names) else []


def with_landmarks(shape: Shape, own: Sequence[str], order: Sequence[str], first: bool) -> Shape:
    """The shape whose lone landmarks are called `own`, with those of `order` instead.

    Absent ones are missing. They come `first`, or else after the points of the paths.
    """
    on_paths = np.setdiff1d(np.arange(len(shape.points)), shape.lone)
    place_of = dict(zip(own, shape.points[shape.lone], strict=True))
    landmarks = np.array([place_of.get(name, (np.nan, np.nan)) for name in order])
    path_names = [shape.names[at] if shape.names else "" for at in on_paths]
    paths = [
        replace(path, indices=tuple(first * len(order) + np.searchsorted(on_paths, path.indices)))
        for path in shape.paths
    ]
    if first:
        return Shape(np.vstack([landmarks, shape.points[on_paths]]), tuple(paths), (*order, *path_names))
    return Shape(np.vstack([shape.points[on_paths], landmarks]), tuple(paths), (*path_names, *order))


def split_at_repeats(names: Sequence[Hashable]) -> list[list[int]]:
    """The indices of each specimen in a list of landmarks that starts over for every specimen.

    It stays whole if that would leave pieces too small to be specimens.
    """
    pieces: list[dict[Hashable, int]] = [{}]
    for at, name in enumerate(names):
        if name in pieces[-1]:
            pieces.append({})
        pieces[-1][name] = at
    if min(map(len, pieces)) < FEWEST_LANDMARKS:
        return [list(range(len(names)))]
    return [list(piece.values()) for piece in pieces]
