"""Accepts many results at once, without a look at each."""

from napari_aam.engine.origin import Bulk
from napari_aam.engine.progress import Progress, silent
from napari_aam.project.document import Project
from napari_aam.project.entry import Entry, Key
from napari_aam.project.importing import prepared


def accept_all(project: Project, which: Bulk = "unflagged", progress: Progress = silent) -> list[Key]:
    """Accept a project's results in bulk, as one step that can be undone. They then train like any other.

    Parameters
    ----------
    project : Project
    which : {"unflagged", "proposed", "all"}
        The proposals that are not flagged for review; all proposals; or those, unfinished edits and
        held shapes. Only "all" takes shapes whose image has changed since they were made.
    progress : callable, optional
        Called with (done, total, activity). It may raise `Cancelled`.

    Returns
    -------
    list of Key
        The images that were accepted.

    Examples
    --------
    >>> accept_all(Project("scans"))  # doctest: +SKIP
    """
    project.check_images()
    waiting = project.having("proposed", "edited", "held")
    if which != "unflagged":  # a part that was added later is proposed without a confidence of its own
        waiting += [key for key in project.accepted() if project.awaits_parts(key)]
    before: dict[Key, Entry] = {}
    for done, key in enumerate(waiting):
        progress(done, len(waiting), "Checking the images")
        entry = project[key]
        is_chosen = entry.specimens and all(origin.in_bulk(which).trains for origin in entry.origins)
        if is_chosen and (which == "all" or not project.checks.has_changed(key, entry.pixels)):
            before[key] = entry
    wanted = {
        key: Entry("accepted", one.specimens, rater=one.rater or project.rater) for key, one in before.items()
    }
    # The user may have gone on working meanwhile.
    accepted = {
        key: entry
        for key, entry in prepared(project, wanted, progress).entries.items()
        if entry.status == "accepted" and project[key].is_like(before[key])
    }
    project.put(accepted)
    return list(accepted)
