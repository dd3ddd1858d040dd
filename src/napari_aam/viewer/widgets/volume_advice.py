"""The one sentence that says what to do next with a volume."""

from typing import TYPE_CHECKING

from napari_aam.project.volume_edits import has_gaps

if TYPE_CHECKING:
    from napari_aam.viewer.workflow import Workflow

_TOOLS = {
    "paint": "Paint the object on every few slices, with its first and last. Then Fill between slices.",
    "erase": "Drag over what is not part of the object.",
    "click": "On a slice, click on the object that you want found.",
    "box": "On a slice, drag a box around the place to search.",
}


def for_tool(work: "Workflow") -> str:
    """Nothing if a volume is on show and no tool is in hand."""
    session, tool = work.session, work.editing.tool
    if session.plane is None or session.plane.volume is None:
        return "This is no volume that can be shown. Go on to the next (N), or take the stacks as planes."
    if tool == "place":
        return _landmark(work)
    if tool == "paint" and work.volumes.editing.specimen.confidence is not None:
        return "Paint what the proposal has missed, then Accept (Y)."
    return _TOOLS.get(tool, "")


def for_status(work: "Workflow") -> str:
    session, entry, specimens = work.session, work.session.volume_entry, work.volumes.editing.specimens
    is_learning = work.training.job.is_running
    if entry.status == "empty":
        if is_learning or work.volumes.searching.proposing.is_running:
            return "A proposal is on its way…"
        return (
            "Search this volume, or paint."
            if session.volume_model
            else "Annotate: paint the object, or place landmarks."
        )
    if entry.status == "held":
        return "This volume was replaced or turned after you accepted it. Check it, then Accept (Y)."
    if entry.status == "accepted":
        follows = (
            "The model is learning. Go on to the next (N)."
            if is_learning
            else "Go on to the next (N), or Run all in Review."
        )
        return f"This volume is accepted. {follows}"
    if not specimens:
        return "No object was found here. Search from a click or paint it, or go on (N)."
    if has_gaps(specimens):
        return "Some slices are still blank. Paint more, or Fill between slices."
    if entry.status == "proposed" and any(one.needs_review for one in specimens):
        reasons = (reason for fit in work.volumes.searching.fits for reason in fit.reasons)
        return f"{next(reasons, 'The model is unsure here.')} Check it, then Accept (Y)."
    if specimens[0].confidence is None:
        return "Look through the slices and brush what is off, then Accept (Y)."
    return "Look through the slices. Drag a point or brush where it is off, then Accept (Y)."


def _landmark(work: "Workflow") -> str:
    editing = work.volumes.editing
    index, landmarks = editing.next_landmark, editing.template.landmarks
    if index is None:
        if landmarks and set(work.session.need_project().accepted()) - {work.session.wanted}:
            return "All landmarks are placed. Accept (Y)."
        return (
            f"Find the slice of landmark {len(landmarks) + 1} and click it. After the last one, Accept (Y)."
        )
    name = f" ({landmarks[index].name})" if landmarks[index].name else ""
    return f"Click landmark {index + 1} of {len(landmarks)}{name} on its slice, or skip it (M)."
