"""Runs the model over a whole project, and exports the results."""

import time
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from napari_aam.engine.errors import AamError, Cancelled
from napari_aam.engine.origin import Bulk
from napari_aam.engine.progress import Progress
from napari_aam.io.files import FileName, counted
from napari_aam.io.images.arrays import one_plane
from napari_aam.io.images.image import Image
from napari_aam.io.images.volume_images import one_volume
from napari_aam.project import completeness
from napari_aam.project.accepting import accept_all
from napari_aam.project.document import Project
from napari_aam.project.entry import Entry, Key, proposal, volume_proposal
from napari_aam.project.history import Change
from napari_aam.project.learning import is_open_to_proposals, propose_parts
from napari_aam.viewer.controllers.retraining import Training
from napari_aam.viewer.controllers.session import Session

if TYPE_CHECKING:
    from napari_aam.batch.run import Result, Summary
    from napari_aam.engine.model import Model

SAVE_SECONDS = 1.0  # between saves while results stream in


class Reviewing:
    """`errors` says why the last run failed on some images."""

    def __init__(self, session: Session, training: Training) -> None:
        self.session, self._training = session, training
        self.errors: dict[Key, str] = {}
        self._summary: Summary | None = None
        self.job, self._exporting = session.job("Running", needs_engine=True), session.job("Exporting")
        self._accepting = session.job("Accepting")
        session.opened.connect(lambda: self.errors.clear())

    def run_all(self) -> None:
        """Waits for a training that is under way, so that the last accepted image counts."""
        session, project = self.session, self.session.need_project()
        if not self._training.job.is_running:
            session.need_any_model()
        errors: dict[Key, str] = {}
        self.errors, self._summary = errors, None

        def work(progress: Progress) -> "Summary":
            self._training.wait(progress)
            return _run_all(project, session.need_any_model(), project.all_objects, errors, progress)

        self.job.start(work, self._take)

    def need_summary(self) -> "Summary":
        if self._summary is None:
            raise Cancelled
        return self._summary

    def _take(self, summary: "Summary") -> None:
        self._summary = summary
        outcome = f"{summary}." if summary.planes else "Every image has a result already."
        self.session.say(f"{outcome} {completeness.describe(self.session.need_project())}".strip())

    def accept_all(self, which: Bulk) -> None:
        project = self.session.need_project()
        self.session.leaving.emit()
        self._accepting.start(
            partial(accept_all, project, which),
            lambda keys: self.session.say(f"Accepted {counted(len(keys), 'image')}."),
        )

    def export(self, folder: FileName, format: str, meshes: str | None = None) -> None:
        """Write every image's shapes as they are now, each with its status."""
        session, project, model = self.session, self.session.need_project(), self.session.any_model

        def work(progress: Progress) -> str:
            from napari_aam.project.exporting import export_project

            summary = export_project(project, folder, model, progress, format=format, meshes=meshes)
            return " ".join([str(summary), *summary.notes, *(message for _, message in summary.errors)])

        self._exporting.start(work, session.say)


def _run_all(
    project: Project, model: Any, every: bool, errors: dict[Key, str], progress: Progress
) -> "Summary":
    """Results are saved as they come, so that a cancelled run goes on where it stopped."""
    from napari_aam.batch.run import Summary, segment

    project.images.count_planes(progress)
    keys = {project.label(key): key for key in project.keys if _wants_a_search(project, key, model, every)}
    if not project.images.are_volumes:
        completeness.count_objects(project, model, progress)
        propose_parts(project, model, sorted(set(project.having("proposed")) - set(keys.values())), progress)
    if not keys:
        return Summary()
    found: dict[Key, Entry] = {}
    results: list[Result] = []
    step: Change = {}
    saved = time.monotonic()

    def collect(result: "Result") -> None:
        nonlocal saved
        key = keys[str(result.source)]
        results.append(replace(result, source=key.image, plane=key.plane))
        if result.error:
            errors[key] = result.error
        elif project.images.are_volumes:
            found[key] = volume_proposal(result.fits, model, is_unasked=not every)
        else:
            found[key] = proposal(result.fits, "" if every else model.fingerprint)
        if time.monotonic() > saved + SAVE_SECONDS:
            project.propose(found, step)
            found.clear()
            saved = time.monotonic()

    planes = _unread_planes(project, keys, errors)
    unopened = [(project.label(key), message) for key, message in errors.items()]
    if not planes:
        return Summary(len(unopened), errors=unopened)
    try:
        settings = project.search_settings
        summary = segment(
            model, planes, settings=settings, all_objects=every, progress=progress, on_result=collect
        )
    finally:
        project.propose(found, step)
    summary.planes, summary.errors = summary.planes + len(unopened), summary.errors + unopened
    order = {key: place for place, key in enumerate(keys.values())}
    summary.results = sorted(results, key=lambda result: order[Key(str(result.source), result.plane)])
    return summary


def _wants_a_search(project: Project, key: Key, model: "Model", every: bool) -> bool:
    entry = project[key]
    if every:
        return not project.is_spared(key)
    return is_open_to_proposals(project, key) and entry.model != model.fingerprint


def _unread_planes(project: Project, keys: dict[str, Key], errors: dict[Key, str]) -> list[Image]:
    """Each plane as an image with its label for a name. One that cannot be opened goes to `errors`."""
    planes, image_named = [], cache(project.images.info)
    for label, key in keys.items():
        try:
            part_of = one_volume if project.images.are_volumes else one_plane
            planes.append(part_of(image_named(key.image), key.plane, label))
        except AamError as error:
            errors[key] = str(error)
    return planes
