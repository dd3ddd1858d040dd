"""From a project's accepted shapes to a model, and what would improve it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from napari_aam.engine.correspondence.checks import Problem, check_shapes
from napari_aam.engine.correspondence.outlines import layout
from napari_aam.engine.errors import AamError
from napari_aam.engine.example import Example
from napari_aam.engine.geometry.adoption import learnable
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.progress import Progress, silent
from napari_aam.engine.settings import TrainSettings
from napari_aam.project.conforming import with_proposal_settled
from napari_aam.project.document import Project
from napari_aam.project.entry import Key, proposal
from napari_aam.project.pending import completed
from napari_aam.project.volume_work import volume_examples

if TYPE_CHECKING:
    from napari_aam.engine.model import Model

SUGGESTION_SAMPLE = 40


def accepted_shapes(project: Project) -> dict[str, tuple[Key, Shape]]:
    """Every accepted shape by a name of its own, the reference first."""
    shapes = {}
    for key in project.accepted():
        for number, shape in enumerate(project[key].shapes, 1):
            shapes[f"{key} #{number}" if number > 1 else str(key)] = key, shape
    return shapes


def examples(project: Project, first: Key | None = None) -> list[Any]:
    """The accepted shapes that follow the template, with their images still unread."""
    if project.images.are_volumes:
        return [example for _, example in volume_examples(project).values()]
    project.check_images()
    shapes = accepted_shapes(project)
    if not shapes and project.having("held"):
        raise AamError(
            "The images of all accepted shapes were replaced or turned. Look at each again and accept it."
        )
    if not shapes:
        raise AamError("Nothing is accepted yet. Outline an image and accept it first.")
    wanted = layout(next(iter(shapes.values()))[1])
    names = [name for name, (_, shape) in shapes.items() if layout(shape) == wanted]
    names.sort(key=lambda name: shapes[name][0] != first)
    alike = [shapes[name][1] for name in names]
    return [
        Example(name, partial(project.images.read, shapes[name][0]), shape)
        for name, shape in zip(names, learnable(alike, [alike]), strict=True)
    ]


def problems(project: Project) -> list[tuple[Key, Problem]]:
    shapes = {} if project.images.are_volumes else accepted_shapes(project)
    found = check_shapes({name: shape for name, (_, shape) in shapes.items()}) if shapes else []
    return [(shapes[problem.name][0], problem) for problem in found]


@dataclass(frozen=True, eq=False)
class Weights:
    """Manual texture weighting: the `painted` pixels of one accepted image count for `weight`, not 1."""

    key: Key
    painted: np.ndarray
    weight: float


def weights_of(project: Project) -> Weights | None:
    saved = project.setting("weights")
    if not saved:
        return None
    runs = np.array(saved["runs"].split(), int)
    painted = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(saved["size"])
    return Weights(Key(saved["image"], saved["plane"]), painted, saved["weight"])


def set_weights(project: Project, weights: Weights | None) -> None:
    """The mask is kept as the lengths of its runs, the first being unpainted."""
    saved = None
    if weights is not None and weights.painted.any():
        flat = weights.painted.astype(bool).ravel()
        edges = np.flatnonzero(np.diff(flat, prepend=False))
        runs = " ".join(map(str, np.diff(edges, prepend=0, append=flat.size)))
        size = list(weights.painted.shape)
        saved = weights.key._asdict() | {"size": size, "weight": weights.weight, "runs": runs}
    project.remember("weights", saved, undoable=True)


def training_data(project: Project) -> tuple[list[Example], np.ndarray | None]:
    """The examples, and the painted weights on the first of them, for training and cross-validation alike."""
    weights = weights_of(project)
    if weights is not None:
        project.check_images(weights.key)
    if weights is None or weights.key not in project.accepted():
        return examples(project), None
    return examples(project, weights.key), np.where(
        weights.painted, np.float32(weights.weight), np.float32(1)
    )


def train_project(
    project: Project, progress: Progress = silent, settings: TrainSettings | None = None
) -> "Model":
    """Train a model on a project's accepted shapes, with its painted weights.

    Parameters
    ----------
    project : Project
        It needs at least one accepted shape.
    progress : callable, optional
        Called with (done, total, activity). It may raise `Cancelled`.
    settings : TrainSettings, optional
        By default, the project's own.

    Returns
    -------
    Model

    Examples
    --------
    >>> train_project(Project("scans")).save("bone.aam")  # doctest: +SKIP
    """
    from napari_aam.engine.training import train  # numba is slow to import

    chosen, weight_mask = training_data(project)
    model = train(chosen, settings or project.train_settings, weight_mask=weight_mask, progress=progress)
    if project.images.are_volumes and model.template.parts:  # a 3D example has names, but no template
        return replace(model, template=project.template)  # type: ignore[call-arg]
    return model


def train_with_draft(
    project: Project, on_draft: Callable[["Model"], None], progress: Progress
) -> tuple["Model", list[tuple[Key, Problem]]]:
    """The model, and the examples that do not fit their images. `on_draft` gets it before its validation."""
    from napari_aam.engine.appearance.weighting import weight_mask_of  # numba is slow to import
    from napari_aam.engine.training import build_model, doubts_about

    if project.images.are_volumes:
        return train_project(project, progress), []
    (chosen, weights), shapes = training_data(project), accepted_shapes(project)
    model = build_model(
        chosen, project.train_settings, weight_mask_of(chosen, weights), progress, on_draft=on_draft
    )
    names = [chosen[index].name for index in model.validation.disagreeing] if model.validation else []
    doubts = zip(names, doubts_about(model, chosen), strict=False)
    return model, [
        (shapes[name][0], Problem(name, None, "misfit", text)) for name, text in doubts if name in shapes
    ]


def propose_parts(
    project: Project, model: "Model", keys: Sequence[Key] | None = None, progress: Progress = silent
) -> list[Key]:
    """Propose the parts that were added to the template, on the images that lack them.

    On a person's shape the proposal is kept apart, and joins it with `project.accept(name)`.

    Parameters
    ----------
    project : Project
        It has the new parts on at least one accepted image.
    model : Model
        Trained since then.
    keys : sequence of Key, optional
        The images to look at. By default, all of them.
    progress : callable, optional
        Called with (done, total, activity). It may raise `Cancelled`.

    Returns
    -------
    list of Key
        The images that got a proposal.

    Examples
    --------
    >>> propose_parts(project, train_project(project))  # doctest: +SKIP
    """
    waiting, found = filter(project.awaits_parts, project.keys if keys is None else keys), {}
    keys = [key for key in waiting if project.status(key) != "held"]
    for done, key in enumerate(keys):
        progress(done, len(keys), "Proposing new parts")
        with suppress(AamError):  # an unreadable image is reported when it is opened
            entry, pixels = project[key], project.images.read(key)
            specimens = tuple(
                completed(one, model, pixels, project.search_settings) for one in entry.specimens
            )
            if specimens != entry.specimens:
                found[key] = replace(entry, specimens=specimens)
    project.propose(
        {
            key: replace(entry, specimens=tuple(map(with_proposal_settled, entry.specimens)))
            for key, entry in found.items()
            if not entry.is_users_work
        }
    )
    project.put({key: entry for key, entry in found.items() if entry.is_users_work})
    return list(found)


def most_instructive(project: Project, model: "Model", progress: Progress = silent) -> Key:
    """The image that `model` is least sure of, among the doubtful proposals and a spread of the rest."""
    waiting = [key for key in project.keys if project.status(key) in ("empty", "proposed")]
    proposed = sorted(project.having("proposed"), key=lambda key: project.confidence(key)[0] or 0)
    spread = waiting[:: -(-len(waiting) // SUGGESTION_SAMPLE) or 1]
    tried = list(dict.fromkeys(proposed[: SUGGESTION_SAMPLE // 4] + spread))
    fits = {}
    for done, key in enumerate(tried):
        progress(done, len(tried), "Looking for the most useful image")
        try:
            fits[key] = model.search(project.images.read(key), settings=project.search_settings)
        except AamError:
            continue  # an unreadable image teaches nothing
    if not fits:
        raise AamError("No image is left to suggest: all are accepted or edited.")
    fresh = [key for key in fits if is_open_to_proposals(project, key)]
    project.propose({key: proposal([fits[key]], model.fingerprint) for key in fresh})
    return min(fits, key=lambda key: fits[key].confidence)


def is_open_to_proposals(project: Project, key: Key) -> bool:
    """Whether a search that nobody asked for may fill this image: not over a directed search's result."""
    entry = project[key]
    return entry.status == "empty" or (bool(entry.model) and not project.is_spared(key))
