"""Figures of a study, drawn on matplotlib axes for the dock, the console and the output folder."""

from typing import TYPE_CHECKING, Any

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.measure.study import Observation, Study

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PCA, MEAN_SHAPES = "pca", "mean shapes"
_GREY = "#8a8f98"  # reads on both a white and a dark ground
_MARKERS = "os^DvP"  # tell groups apart once the ten colours repeat
_MOST_IN_LEGEND = 10
_JITTER = 0.2  # of a row's height, so that equal values do not hide each other
_GRID_CELLS = 14  # along the shape's longer side
_MOST_KNOTS = 300  # points that carry the spline, whose cost is cubic in them


def plot_study(
    study: Study,
    view: str = PCA,
    *,
    components: tuple[int, int] = (1, 2),
    group: str | None = None,
    reference: str | None = None,
    magnify: float = 1.0,
    axes: "Axes | None" = None,
) -> "Figure":
    """Draw a study's PCA scatter, its mean shapes, or one measurement by group.

    Parameters
    ----------
    study : Study
        The results to draw.
    view : str
        "pca", "mean shapes", or one of `study.measurements`, such as "centroid_size".
    components : (int, int)
        The principal components on the scatter's axes, counted from 1.
    group : str, optional
        The group to stand out in the scatter, or whose mean shape bends the grid. By default the mean
        shapes of all groups are drawn, or without groups the change along the first of `components`.
    reference : str, optional
        The group whose mean shape the others are compared with. By default it is the mean of all.
    magnify : float
        How many times the differences between mean shapes are enlarged.
    axes : matplotlib Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib Figure

    Examples
    --------
    >>> items = [aam.Item((ring.name, ring.image), [ring.shape]) for ring in aam.sample("ring", 4)]
    >>> study = aam.export(items, "results", contact_sheet=False).study
    >>> aam.plot_study(study, "mean shapes", magnify=2).savefig("shapes.png")
    """
    from matplotlib.figure import Figure

    axes = axes or Figure((6, max(5, rows_in(study, view) / 6)), layout="constrained").add_subplot()
    if min(components) < 1:
        raise AamError("Principal components are counted from 1.")
    if view == PCA:
        _scatter(axes, study, components, group)
    elif view == MEAN_SHAPES:
        _mean_shapes(axes, study, components[0], group, reference, magnify)
    else:
        _by_group(axes, study, view)
    figure: Any = axes.figure
    return figure


def views_of(study: Study) -> list[str]:
    return [PCA, MEAN_SHAPES, *study.measurements]


def rows_in(study: Study, view: str) -> int:
    """How many labelled rows a view has, each of which needs room."""
    return 0 if view in (PCA, MEAN_SHAPES) else len(study.groups)


def plotted_points(
    study: Study, view: str, components: tuple[int, int]
) -> tuple[list[Observation], np.ndarray]:
    """The specimens that a view shows one by one, and the x and y (specimens, 2) at which it draws them."""
    if view == MEAN_SHAPES:
        return [], np.empty((0, 2))
    if view == PCA:  # along a component that does not exist, the specimens do not vary
        return study.specimens, np.column_stack(
            [study.space.scores[:, n - 1 : n].sum(axis=1) for n in components]
        )
    summaries = study.by_group(view)
    places = [(value, row) for row, one in enumerate(summaries) for value in one.values]
    offsets = np.random.default_rng(0).uniform((0, -_JITTER), (0, _JITTER), (len(places), 2))
    return [member for one in summaries for member in one.members], places + offsets


def deformation_grid(reference: np.ndarray, target: np.ndarray) -> list[np.ndarray]:
    """The lines (k, d) of a square grid over `reference` (n, d), bent onto `target` by a thin-plate spline.

    In 3D the grid lies in the plane of the reference's two longest axes.
    """
    from scipy.interpolate import RBFInterpolator

    plane = _view_plane(reference)
    low, high = (reference @ plane.T).min(axis=0), (reference @ plane.T).max(axis=0)
    cell = (high - low).max() / _GRID_CELLS
    ticks = [np.arange(start - cell, end + 1.5 * cell, cell) for start, end in zip(low, high, strict=True)]
    fine = [np.linspace(along[0], along[-1], 60) for along in ticks]
    lines = [np.column_stack(np.broadcast_arrays(tick, fine[1])) for tick in ticks[0]]
    lines += [np.column_stack(np.broadcast_arrays(fine[0], tick)) for tick in ticks[1]]
    knots = slice(None, None, -(-len(reference) // _MOST_KNOTS))
    kernel = "thin_plate_spline" if reference.shape[1] == 2 else "linear"
    try:
        # The slight smoothing lets two points coincide, as where a curve ends on a landmark.
        spline = RBFInterpolator(reference[knots], target[knots], kernel=kernel, degree=1, smoothing=1e-9)
    except (np.linalg.LinAlgError, ValueError):  # too few points, or all on one line
        return []
    return [spline(line @ plane) for line in lines]


def _scatter(axes: "Axes", study: Study, components: tuple[int, int], chosen: str | None) -> None:
    (x, y), shares = plotted_points(study, PCA, components)[1].T, study.space.shares
    groups = np.array([one.group for one in study.specimens])
    flagged = np.array([bool(one.row.get("needs_review")) for one in study.specimens])
    for group in ["", *study.groups]:
        if (members := groups == group).any():
            style = _style(study, group) if chosen in (None, group) else {"color": _GREY, "alpha": 0.4}
            named = group and (group == chosen or (chosen is None and len(study.groups) <= _MOST_IN_LEGEND))
            axes.scatter(x[members], y[members], s=22, label=_literal(group) if named else None, **style)
    if flagged.any():
        axes.scatter(x[flagged], y[flagged], s=90, facecolors="none", edgecolors=_GREY)
    titles = [f"PC{n} ({100 * shares[n - 1 : n].sum():.1f}%)" for n in components]
    axes.set(xlabel=titles[0] + "\nA ring: needs review" * bool(flagged.any()), ylabel=titles[1])
    axes.set_aspect("equal", "datalim")  # distances in the picture are then Procrustes distances
    _legend(axes)


def _mean_shapes(
    axes: "Axes", study: Study, component: int, chosen: str | None, reference: str | None, magnify: float
) -> None:
    mean, space = study.mean_shape(reference), study.space
    usable = ~np.isnan(mean[:, 0])
    targets = {group: study.mean_shape(group) for group in (study.groups if chosen is None else [chosen])}
    if not targets and component <= len(space.components):
        step = 2 * np.sqrt(space.variances[component - 1]) * space.components[component - 1]
        targets = {f"PC{component} + 2 SD": study.complete(space.mean + step)}
    targets = {name: mean + magnify * (target - mean) for name, target in targets.items()}
    plane = _view_plane(mean[usable])

    def draw(points: np.ndarray, *line: str, **style: Any) -> None:
        axes.plot(*(points @ plane.T)[:, ::-1].T, *line, **style)

    if len(targets) == 1:
        for line in deformation_grid(mean[usable], next(iter(targets.values()))[usable]):
            draw(line, color=_GREY, linewidth=0.5)
    for name, points in [("", mean), *targets.items()]:
        colour = (_style(study, name)["color"] if len(targets) > 1 else "C1") if name else _GREY
        label = (
            (_literal(name) if len(targets) <= _MOST_IN_LEGEND else None)
            if name
            else _literal(reference or "mean of all")
        )
        draw(points, ".", color=colour, markersize=7, label=label)
        for path in study.specimens[0].paths:
            draw(points[[*path.indices, *path.indices[: path.closed]]], color=colour, linewidth=1)
    axes.set(xticks=[], yticks=[], xlabel=f"Differences × {magnify:g}" if magnify != 1 else "")
    axes.set_aspect("equal", "datalim")
    axes.invert_yaxis()  # rows run downwards
    _legend(axes)


def _by_group(axes: "Axes", study: Study, measurement: str) -> None:
    summaries = study.by_group(measurement)
    units, places = {one.unit for one in summaries}, plotted_points(study, measurement, (1, 2))[1]
    for row, one in enumerate(summaries):
        x, y = places[places[:, 1].round() == row].T
        axes.scatter(x, y, s=14, **_style(study, one.group))
        axes.errorbar(one.mean, row, xerr=one.sd, fmt="|", markersize=8, color=_GREY, linewidth=1)
    names = [
        _literal(one.group or ("no group" if study.groups else "all")) + f" ({one.unit})" * (len(units) > 1)
        for one in summaries
    ]
    axes.set_yticks(range(len(names)), names, fontsize=10 if len(names) <= _MOST_IN_LEGEND else 8)
    lengths = f"; lengths in {units.pop()}" if len(units) == 1 else ""
    axes.set(xlabel=_literal(f"{measurement}\n(mean ± SD{lengths})"), ylim=(len(names) - 0.4, -0.6))


def _view_plane(points: np.ndarray) -> np.ndarray:
    """(2, d): the directions that are drawn downwards and to the right."""
    return np.eye(2) if points.shape[1] == 2 else np.linalg.svd(points, full_matrices=False)[2][[1, 0]]


def _style(study: Study, group: str) -> dict[str, Any]:
    if group not in study.groups:
        return {"color": _GREY if study.groups else "C0"}
    round_, colour = divmod(study.groups.index(group), 10)
    return {"color": f"C{colour}", "marker": _MARKERS[round_ % len(_MARKERS)]}


def _legend(axes: "Axes") -> None:
    if axes.get_legend_handles_labels()[0]:
        axes.legend(frameon=False)


def _literal(text: str) -> str:
    """matplotlib reads $...$ as a formula, and hides a label that starts with an underscore."""
    return " " * text.startswith("_") + text.replace("$", r"\$")
