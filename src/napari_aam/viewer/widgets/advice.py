"""The one sentence that says what to do next."""

from collections import Counter

from napari_aam.project.document import Project
from napari_aam.project.drawing import next_landmark
from napari_aam.viewer.controllers.editing import Editing
from napari_aam.viewer.workflow import Workflow

ENOUGH = 3  # accepted images, after which Run all is worth suggesting

_TOOLS = {
    "outline": "Click around the object, then double-click the last point.",
    "hole": "Click around the hole, then double-click the last point.",
    "open path": "Click along the path, then double-click the last point.",
    "anchor": "Click the vertex of your outline at which that template point belongs.",
    "weights": "Paint over what the model should ignore, then press Paint weights again.",
    "click": "Click on the object that you want found.",
    "box": "Drag a box around the place to search.",
}


def advice(work: Workflow) -> str:
    session, project = work.session, work.session.project
    if session.opening.is_running:
        return "Opening…"
    if project is None:
        return "Open a folder of images, or use an image layer that is open."
    if session.plane is None:
        return "Loading…" if project.images.planes else "This folder has no images. Open another."
    if not work.canvas.shows_planes:
        return "Shapes lie on the last two axes. Put napari's view back to those, in 2D."
    if work.editing.tool == "landmarks":
        return _landmark(work.editing)
    if work.editing.tool != "adjust":
        return _TOOLS[work.editing.tool]
    if session.plane.pixels is None:
        return "This image cannot be shown. Go on to the next (N)."
    if work.overlays.deviations is not None:
        return "This is the model, not the image. Untick Show to go back."
    if work.replay.step:
        return "The search is under way…" if work.replay.is_playing else "Slide to the end for the result."
    if work.replay.is_unused:
        return "The search (blue) left your work as it is. Use this result would replace it."
    return _for_status(work, project)


def _for_status(work: Workflow, project: Project) -> str:
    session, entry, counts = work.session, work.session.entry, project.counts()
    if entry.status == "empty":
        if work.training.job.is_running or work.searching.proposing.is_running:
            return "A proposal is on its way…"
        return (
            "Search this image, or draw."
            if session.model
            else "Annotate: draw an outline or place landmarks."
        )
    if entry.status == "edited":
        drawn = any(specimen.drawn for specimen in entry.specimens)
        return (
            f"{'Draw any other paths or holes' if drawn else 'Drag any point that is off'}, then Accept (Y)."
        )
    if entry.status == "proposed":
        if not entry.specimens or any(specimen.needs_review for specimen in entry.specimens):
            return "The model is unsure here. Drag points, search from a click or draw; then Accept (Y)."
        return f"Drag any point that is off, then Accept (Y).{_what_follows(work, counts)}"
    if counts["accepted"] == counts.total() and session.model:
        return "All are accepted. Try the model in Search, or export in Review."
    if work.training.job.is_running:
        return "This image is accepted, and the model is learning. Go on to the next (N)."
    if session.model is None:
        return "This image is accepted. Press Train, or go on to the next (N)."
    return "This image is accepted. Go on to the next (N), or Run all in Review."


def _what_follows(work: Workflow, counts: Counter[str]) -> str:
    if counts["empty"]:
        return " If most need no drag, go to Review and Run all." * (counts["accepted"] >= ENOUGH)
    return " Check the table from the top, then Export." * work.editing.review_order


def _landmark(editing: Editing) -> str:
    template = editing.template
    place = next_landmark(editing.specimen.shape, template)
    if place is None:
        return "All landmarks are placed. Accept (Y)."
    if template is None:
        return f"Click landmark {place + 1}. After the last one, Accept (Y)."
    index = template.lone[place]
    name = f" ({template.names[index]})" if template.names and template.names[index] else ""
    return f"Click landmark {place + 1} of {len(template.lone)}{name}, or mark it missing (M)."
