"""The one sentence that says what to do next."""

from collections import Counter
from typing import TYPE_CHECKING

from napari_aam.engine.geometry.adoption import absent_parts
from napari_aam.project.document import Project
from napari_aam.project.drawing import next_landmark
from napari_aam.viewer.controllers.editing import Editing
from napari_aam.viewer.controllers.measurement_editing import RECIPES
from napari_aam.viewer.controllers.replay import Replay
from napari_aam.viewer.widgets import volume_advice

if TYPE_CHECKING:
    from napari_aam.viewer.workflow import Workflow

ENOUGH = 3  # accepted images, after which Run all is worth suggesting

_TOOLS = {
    "outline": "Click around the object, then double-click the last point.",
    "hole": "Click around the hole, then double-click the last point.",
    "open path": "Click along the path, then double-click the last point.",
    "anchor": "Click the vertex of your outline at which that template point belongs.",
    "weights": "Paint over what the model should ignore, then press Paint weights again.",
    "click": "Click on the object that you want found.",
    "scale bar": "Drag along the scale bar, or click its two ends. The wheel zooms.",
    "box": "Drag a box around the place to search.",
}


def advice(work: "Workflow") -> str:
    session, project = work.session, work.session.project
    if session.opening.is_running:
        return "Opening…"
    if project is None:
        return "Open a folder of images, or use an image layer that is open."
    if session.plane is None:
        return "Loading…" if project.images.planes else "This folder has no images. Open another."
    if session.are_volumes:
        replay = work.volumes.searching.replay
        return (
            volume_advice.for_tool(work)
            or _for_overlays(work, replay, "volume")
            or volume_advice.for_status(work)
        )
    if not work.canvas.shows_planes:
        return "Shapes lie on the last two axes. Put napari's view back to those, in 2D."
    if work.editing.tool != "adjust":
        return _for_tool(work)
    if session.plane.pixels is None:
        return "This image cannot be shown. Go on to the next (N)."
    return _for_overlays(work, work.replay, "image") or _pending(work.editing) or _for_status(work, project)


def _for_overlays(work: "Workflow", replay: Replay, noun: str) -> str:
    if work.overlays.deviations is not None:
        return f"This is the model, not the {noun}. Untick Show to go back."
    if replay.step:
        return "The search is under way…" if replay.is_playing else "Slide to the end for the result."
    return "The search (blue) left your work as it is. Use this result would replace it." * replay.is_unused


def _for_tool(work: "Workflow") -> str:
    editing = work.editing
    if editing.tool == "measure":
        return RECIPES[work.measuring.title].prompt
    if editing.placing:
        return _placing(editing)
    return _landmark(editing) if editing.tool == "landmarks" else _TOOLS[editing.tool]


def _for_status(work: "Workflow", project: Project) -> str:
    session, entry, counts = work.session, work.session.entry, project.counts()
    if entry.status == "empty":
        if work.training.job.is_running or work.searching.is_proposing:
            return "A proposal is on its way…"
        return (
            "Search this image, or draw."
            if session.model
            else "Annotate: draw an outline or place landmarks."
        )
    if session.wanted in project.ratings.conflicts():
        return "A colleague's version is in violet. Choose between them in Review, under Colleagues."
    if entry.status == "held":
        return "This image was replaced or turned after you accepted it. Check the shape, then Accept (Y)."
    if work.outlining.may_regroup and (count := len(entry.specimens)) > 1:
        return f"These are {count} objects. Outline any others, then Accept (Y)."
    if entry.status == "edited":
        drawn = any(specimen.drawn for specimen in entry.specimens)
        return (
            f"{'Draw any other paths or holes' if drawn else 'Drag any point that is off'}, then Accept (Y)."
        )
    if entry.status == "proposed":
        return _for_proposal(work, counts)
    if any(map(project.awaits_parts, project.having("accepted"))):
        return "Other accepted images await the new part. Accept (Y) opens the next."
    if counts["accepted"] == counts.total() and session.model:
        return "All are accepted. Try the model in Search, or export in Review."
    if work.training.is_learning:
        return "This image is accepted, and the model is learning. Go on to the next (N)."
    if session.model is None:
        return "This image is accepted. Press Train, or go on to the next (N)."
    return "This image is accepted. Go on to the next (N), or Run all in Review."


def _for_proposal(work: "Workflow", counts: Counter[str]) -> str:
    entry = work.session.entry
    if not entry.specimens:
        return "No object was found here. Search or draw it, or go on (N)."
    if len(entry.specimens) > 1:
        return "Click an object to select it, drag any point that is off, then Accept (Y)."
    if work.searching.alternative is not None:
        return "Two placements fit. Keep this one or take the dashed one (O); then Accept (Y)."
    if entry.specimens[0].needs_review:
        return "The model is unsure here. Drag points, search from a click or draw; then Accept (Y)."
    return f"Drag any point that is off, then Accept (Y).{_what_follows(work, counts)}"


def _what_follows(work: "Workflow", counts: Counter[str]) -> str:
    if counts["empty"]:
        return " If most need no drag, go to Review and Run all." * (counts["accepted"] >= ENOUGH)
    return " Check the table from the top, then Export." * work.editing.review_order


def _placing(editing: Editing) -> str:
    label = editing.template.labels.get(editing.placing or "")
    if editing.tool == "landmarks":
        return f"Click where {label or 'the new landmark'} belongs."
    return f"Click along {label or 'the new path'}, then double-click the last point."


def _pending(editing: Editing) -> str:
    specimen, labels = editing.specimen, editing.template.labels
    if not (names := ", ".join(labels[id] for id in specimen.pending if id in labels)):
        return ""
    if absent_parts(specimen.shape) >= set(specimen.pending):
        return f"Not placed here yet: {names}. See Template, in Annotate."
    return f"Proposed: {names}. Drag it if it is off, then Accept (Y)."


def _landmark(editing: Editing) -> str:
    reference = editing.reference
    place = next_landmark(editing.specimen, reference)
    if place is None:
        return "All landmarks are placed. Accept (Y)."
    if reference is None:
        return f"Click landmark {place + 1}. After the last one, Accept (Y)."
    index = reference.lone[place]
    name = f" ({reference.names[index]})" if reference.names and reference.names[index] else ""
    return f"Click landmark {place + 1} of {len(reference.lone)}{name}, or mark it missing (M)."
