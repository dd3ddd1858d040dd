"""Plots of a model's quality, drawn to pixels on a worker so that the window never waits for them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

COLOURS = ("#2f8fdd", "#f28e2b", "#3aa655")
Draw = Callable[[Any], object]  # draws on a matplotlib Axes


@dataclass(frozen=True, eq=False)
class Plot:
    """`pixels` are RGBA. `value_at` gives the x and y under a place, given as shares of width and height."""

    pixels: np.ndarray
    value_at: Callable[[float, float], tuple[float, float]]


def render(draw: Draw, size: tuple[int, int], sharpness: float, ink: str) -> Plot:
    """Draw on a transparent background. `size` is (width, height) in screen points."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    figure = Figure(np.divide(size, 80).tolist(), dpi=80 * sharpness, facecolor="none", layout="constrained")
    axes = figure.add_subplot(facecolor="none")
    draw(axes)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[:].set_color(ink)
    axes.tick_params(colors=ink, which="both")
    for label in (axes.xaxis.label, axes.yaxis.label):
        label.set_color(ink)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(frameon=False, labelcolor=ink)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    to_data = figure.transFigure + axes.transData.inverted()
    return Plot(np.array(canvas.buffer_rgba()), lambda x, y: tuple(to_data.transform((x, 1 - y)).tolist()))


def variance(shares: Mapping[str, np.ndarray]) -> Draw:
    def draw(axes: Any) -> None:
        for colour, (name, share) in zip(COLOURS, shares.items(), strict=False):
            axes.plot(100 * np.cumsum([0, *share]), ".-", color=colour, label=name)
        axes.set(xlabel="Modes", ylabel="Variance explained (%)", ylim=(0, 102))
        axes.locator_params("x", integer=True)

    return draw


def displacement(axis: str, actual: np.ndarray, predicted: np.ndarray, spread: np.ndarray) -> Draw:
    """The paper's figure 1."""

    def draw(axes: Any) -> None:
        axes.plot(actual, actual, ":", color=COLOURS[1], label="ideal")
        axes.errorbar(actual, predicted, spread, fmt=".-", color=COLOURS[0], label="predicted ± sd")
        axes.set(xlabel=f"Actual displacement: {axis}", ylabel="Predicted")

    return draw


def errors(values: Sequence[float], failed: Sequence[bool]) -> Draw:
    def draw(axes: Any) -> None:
        axes.bar(np.arange(len(values)) + 1, values, color=[COLOURS[bool(one)] for one in failed])
        axes.set(xlabel="Example left out (click to open)", ylabel="Point-to-curve error (px)")
        axes.locator_params("x", integer=True)

    return draw


def learning(curve: Mapping[int, float]) -> Draw:
    def draw(axes: Any) -> None:
        axes.plot(list(curve), list(curve.values()), ".-", color=COLOURS[0])
        axes.set(xlabel="Examples trained on", ylabel="Point-to-curve error (px)", ylim=(0, None))
        axes.locator_params("x", integer=True)

    return draw
