"""A project of volumes: which way a folder is taken, and its objects as examples and results."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from napari_aam.batch.volume_results import with_surface
from napari_aam.engine.errors import AamError
from napari_aam.engine.progress import Progress, silent
from napari_aam.engine.volume.slice_filling import filled
from napari_aam.engine.volume.volume_example import VolumeExample
from napari_aam.engine.volume.volume_shape import VolumeShape, cropped, separate_objects
from napari_aam.engine.volume.voxels import Volume
from napari_aam.io.annotations.known_sizes import CHOSEN, STEPS
from napari_aam.io.annotations.volumes.volume_examples import examples_on
from napari_aam.io.files import PROJECT_FILE, VOLUME_PROJECT_FILE, FileName, about
from napari_aam.io.images.volume_images import grid_of, volume_of
from napari_aam.io.images.volumes import volume_planes
from napari_aam.measure.study import Observation
from napari_aam.measure.volume_sizes import measure_volume, volume_observations
from napari_aam.project.document import Project
from napari_aam.project.entry import Entry, Key, VolumeSpecimen, volume_specimens
from napari_aam.project.images import FolderImages, Images
from napari_aam.project.volume_edits import has_gaps

if TYPE_CHECKING:
    from napari_aam.engine.volume.volume_model import VolumeModel

_AS_PLANES = "as_planes"  # the setting that says that the user went back to the planes
_VOLUME_SUFFIXES = (".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd")


def last_used(images: Images, patience: float | None = None, by_format: bool = False) -> Project:
    """The project of planes or of volumes, whichever the user last chose for these images.

    With `by_format`, files of the volume formats that have no project yet are taken as volumes.
    """
    places = [place for place in (images.folder, images.spare.directory) if place]
    has_planes, has_volumes = (
        any((place / name).is_file() for place in places) for name in (PROJECT_FILE, VOLUME_PROJECT_FILE)
    )
    if has_volumes or (by_format and not has_planes and _are_volume_files(images)):
        project = Project(images.taken_as(True), patience)
        if not project.setting(_AS_PLANES):
            return project
    return Project(images.taken_as(False), patience)


def project_in(folder: FileName, volumes: bool = False) -> Project:
    """A folder's project of `volumes` if that is asked for, and otherwise the one that was used last."""
    return Project(folder, volumes=True) if volumes else last_used(FolderImages(folder))


def switched(project: Project) -> Project:
    """The other project of the same images. It is the one that opens from now on."""
    other = Project(project.images.taken_as(not project.images.are_volumes), project.patience, project.rater)
    volumes, planes = (other, project) if other.images.are_volumes else (project, other)
    sizes = {
        name: value for name in (CHOSEN, STEPS) if (value := volumes.setting(name) or planes.setting(name))
    }
    volumes.put({}, undoable=False, settings=sizes | {_AS_PLANES: volumes is project})
    return other


def read_volume_at(project: Project, key: Key) -> Volume:
    """With all its voxels read, so that showing them reads nothing more."""
    volume = volume_of(project.images.info(key.image), key.plane)
    return Volume(np.asarray(volume.data), volume.affine)


def volume_examples(project: Project) -> dict[str, tuple[Key, VolumeExample]]:
    """The accepted objects by their names. Landmarks that are placed nowhere yet are left out."""
    project.check_images()
    if not (keys := project.accepted()):
        raise AamError("Nothing is accepted yet. Paint a volume and accept it first.")
    shapes = {key: [one.shape for one in volume_specimens(project[key])] for key in keys}
    every = [shape for own in shapes.values() for shape in own]
    count = max(len(shape.landmarks) for shape in every)
    placed = np.any([np.pad(shape.present, (0, count - len(shape.present))) for shape in every], axis=0)
    if placed.any() and not placed.all():
        raise AamError(
            f"Landmark {placed.argmin() + 1} is on no accepted volume. Place it on one, or remove it."
        )
    found: dict[str, tuple[Key, VolumeExample]] = {}
    for key, own in shapes.items():
        with about(project.label(key)):
            volume = volume_of(project.images.info(key.image), key.plane)
            examples = examples_on(project.label(key), volume, own)
        found |= {example.name: (key, example) for example in examples}
    return found


def current_shapes(entry: Entry, model: "VolumeModel | None") -> Iterator[VolumeShape]:
    """The shapes, with surface points only where those are this model's and still lie on the labels."""
    for one in volume_specimens(entry):
        is_current = model is not None and one.model == model.fingerprint and not one.drawn
        yield one.shape if is_current else replace(one.shape, surface=one.shape.surface[:0])


def volume_observations_of(
    project: Project, groups: Mapping[str, str], model: "VolumeModel | None", progress: Progress
) -> list[Observation]:
    """Every finished object with its sizes. No voxels are read, so there are no intensities."""
    keys, observations = [key for key in project.keys if project.status(key) not in ("empty", "held")], []
    for done, key in enumerate(keys):
        progress(done, len(keys), "Measuring")
        with suppress(AamError):  # reported when that volume is shown
            entry, image = project[key], project.images.info(key.image)
            if not has_gaps(volume_specimens(entry)):
                shapes = [
                    one if len(one.landmarks) > 2 else with_surface(one, image, model)
                    for one in current_shapes(entry, model)
                ]
                rows = [
                    {"needs_review": one.origin.needs_review} | measure_volume(one, None, image)
                    for one in shapes
                ]
                observations += volume_observations(key.image, image, key.plane, shapes, rows, groups)
    return observations


def from_planes(project: Project, key: Key, progress: Progress = silent) -> tuple[VolumeSpecimen, ...]:
    """The outlines that are accepted on a volume's slices as its labels, with the slices between filled in.

    Each path of an object becomes a label. Where slices have several objects, those that touch are one.
    """
    from napari_aam.batch.label_images import object_labels, path_labels

    planes, image = Project(project.images.taken_as(False)), project.images.info(key.image)
    grid, empty, several = grid_of(image), [], False
    labels = np.zeros(grid.size, np.uint8)
    for at, plane in enumerate(_slice_keys(project, key)):
        progress(at, len(labels), "Reading the outlines")
        if planes.status(plane) == "accepted":
            shapes = planes[plane].shapes
            several |= len(shapes) > 1
            has_parts = any(len(shape.paths) > 1 for shape in shapes)
            size = image.known_size
            labels[at] = path_labels(shapes, size) if has_parts else object_labels(shapes, size) > 0
            empty += [at] * (not shapes)
    if (crop := cropped(labels)) is None:
        raise AamError(f"No slice of {project.label(key)} has an accepted outline. Accept some, as planes.")
    whole = VolumeShape(filled(crop, 0, grid.spacing, empty))
    objects = separate_objects(whole) if several and len(whole.label_values) == 1 else [whole]
    return tuple(VolumeSpecimen(shape, drawn=True) for shape in objects)


def _slice_keys(project: Project, key: Key) -> list[Key]:
    """The keys that a volume's slices have as planes. Those of a DICOM series are files."""
    image, folder = project.images.info(key.image), project.images.folder
    planes = volume_planes(image, key.plane)
    if folder and image.path.is_dir() and (file_at := getattr(image.pixels, "file_at", None)):
        return [
            Key(file_at(image.stored_indices(plane)[0]).relative_to(folder).as_posix()) for plane in planes
        ]
    return [Key(key.image, plane) for plane in planes]


def _are_volume_files(images: Images) -> bool:
    names = list(images.planes)
    try:
        is_named = bool(images.folder and names) and all(n.lower().endswith(_VOLUME_SUFFIXES) for n in names)
        return is_named and bool(grid_of(images.info(names[0])))
    except AamError:  # such as single slices
        return False
