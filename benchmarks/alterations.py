"""Examples made harder, with their true points moved along."""

import numpy as np
from scipy import ndimage

import napari_aam as aam
from napari_aam.engine.image.gaps import bridged


def _altered(example, image, points):
    return aam.Example(example.name, np.ascontiguousarray(image), example.shape.with_points(points))


def turned(example):
    rows, columns = example.shape.points.T
    image = example.image
    return _altered(example, np.rot90(image), np.column_stack([image.shape[1] - 1 - columns, rows]))


def upside_down(example):
    return turned(turned(example))


def mirrored(example):
    image = example.image
    return _altered(example, image[:, ::-1], example.shape.points * (1, -1) + (0, image.shape[1] - 1))


def moved(example):
    """In the lower right of a canvas twice as high and wide."""
    image = example.image
    before = np.array(image.shape[:2]) * 4 // 5
    padding = [(first, size - first) for first, size in zip(before, image.shape, strict=False)]
    canvas = np.pad(image, padding + [(0, 0)] * (image.ndim - 2), constant_values=np.median(image))
    return _altered(example, canvas, example.shape.points + before)


def banded(example, level=1.0):
    """A band across the middle tenth of the object's longer side, at this share of the brightest value."""
    image, points = example.image.copy(), example.shape.points
    axis = np.ptp(points, axis=0).argmax()
    first, last = (
        (points[:, axis].min() + np.ptp(points[:, axis]) * np.array([0.45, 0.55])).round().astype(int)
    )
    image.swapaxes(0, axis)[first:last] = level * image.max()
    return _altered(example, image, points)


def mosaic(examples, columns=3):
    """The images as tiles of one, and the shapes in it."""
    images = [example.image for example in examples]
    tile = np.max([image.shape[:2] for image in images], axis=0)
    size = (*tile * (-(-len(images) // columns), columns), *images[0].shape[2:])
    canvas, shapes = np.full(size, np.median(images[0]), images[0].dtype), []
    for index, (example, image) in enumerate(zip(examples, images, strict=True)):
        top, left = tile * divmod(index, columns)
        canvas[top : top + image.shape[0], left : left + image.shape[1]] = image
        shapes.append(example.shape.with_points(example.shape.points + np.array([top, left])))
    return canvas, shapes


def part(example, indices, closed=True):
    """Only these points, as one path: a small object among structures like it."""
    shape = aam.Shape(example.shape.points[list(indices)], (aam.Path(range(len(indices)), closed),))
    return example.with_shape(shape)


def painted_out(example):
    """The object is filled in from the pixels around it, so that it is absent."""
    image = example.image
    hull = aam.Shape(example.shape.points).mask(image.shape)
    hole = ndimage.distance_transform_edt(~hull) < 0.05 * np.linalg.norm(np.ptp(example.shape.points, axis=0))
    filled = bridged(np.atleast_3d(image).astype(float), hole).reshape(image.shape)
    smooth = ndimage.gaussian_filter(filled, 3, axes=(0, 1))
    return _altered(example, np.where(hole.T, smooth.T, image.T).T.astype(image.dtype), example.shape.points)


def unevenly_lit(example):
    """Three times as bright at the right as at the left."""
    image = example.image
    gain = np.linspace(1 / 3, 1, image.shape[1])[:, None]
    return _altered(
        example, (np.atleast_3d(image) * gain).reshape(image.shape).astype(image.dtype), example.shape.points
    )


def halved(example):
    """Cut off through the object's middle."""
    return _altered(example, example.image[:, : int(example.shape.points[:, 1].mean())], example.shape.points)


def in_rough_box(model, example, rng):
    """The mean shape in the box that the peers get: the true one, shifted and scaled by up to 5%."""
    mean, true = model.mean_shape.points, example.shape.points
    size = np.ptp(true, axis=0)
    centred = mean - (mean.min(axis=0) + mean.max(axis=0)) / 2
    scale = np.linalg.norm(size) / np.linalg.norm(np.ptp(mean, axis=0)) * rng.uniform(0.95, 1.05)
    return model.mean_shape.with_points(
        centred * scale + true.min(axis=0) + size * rng.uniform(0.45, 0.55, 2)
    )
