"""How well a model does on examples that it has not seen (paper, 4)."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from napari_aam.engine.appearance.weighting import weight_mask_of
from napari_aam.engine.errors import AamError
from napari_aam.engine.example import Example
from napari_aam.engine.geometry.adoption import learnable
from napari_aam.engine.geometry.pose import Pose, centroid_size, fit_pose
from napari_aam.engine.geometry.procrustes import variance_share
from napari_aam.engine.image.pyramid import Pyramid
from napari_aam.engine.model import Model
from napari_aam.engine.progress import Progress, silent
from napari_aam.engine.settings import SearchSettings, TrainSettings
from napari_aam.engine.training import are_volumes, build_model
from napari_aam.engine.training_set import align_examples
from napari_aam.engine.trials import Case, Trials
from napari_aam.engine.volume.volume_example import VolumeExample
from napari_aam.engine.volume.volume_training import build_volume_model

MEASURES = ("point_to_curve", "point_to_point", "hausdorff", "dice", "intensity_deviation")
_MOST_SINGLE_FOLDS = 30


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """`unannotated` has the fits of no example, under the name of their image's first example."""

    cases: tuple[Case, ...]
    settings: TrainSettings
    search: SearchSettings
    unannotated: Mapping[str, Sequence[Any]] = field(default_factory=dict)

    @classmethod
    def of(cls, trials: Trials, settings: TrainSettings, search: SearchSettings) -> "Report":
        return cls(
            tuple(trials.cases[at] for at in sorted(trials.cases)), settings, search, trials.unannotated
        )

    def summary(self) -> dict[str, float]:
        """The mean of each measure, failures included, the number of failures, and `variance_kept`."""
        means = {name: float(np.mean([getattr(case, name) for case in self.cases])) for name in MEASURES}
        return means | {
            "failures": sum(case.failed for case in self.cases),
            "variance_kept": self.variance_kept,
        }

    @property
    def variance_kept(self) -> float:
        """The Procrustes variance of the found shapes as a share of the annotated ones', less failures.

        Automatic landmarks tend towards the mean shape, which hides differences between specimens. Over 1,
        the search's own errors outweigh that. It is NaN for fewer than three good fits.
        """
        pairs = [case.points for case in self.cases if case.points and not case.failed]
        return variance_share(*np.swapaxes(pairs, 0, 1)) if pairs else math.nan

    def __repr__(self) -> str:
        width = max(4, *(len(case.name) for case in self.cases))
        summary = self.summary()

        def line(name: str, values: dict[str, Any], remark: str) -> str:
            cells = "".join(f"  {values[measure]:{len(measure) + 1}.2f}" for measure in MEASURES)
            return f"{name:<{width}}{cells}  {remark}".rstrip()

        head = " " * width + "".join(f"   {measure.replace('_', ' ')}" for measure in MEASURES)
        rows = [
            line(case.name, vars(case), "not found" if case.missed else "failed" * case.failed)
            for case in self.cases
        ]
        remark = f"{summary['failures']} failed"
        if others := sum(map(len, self.unannotated.values())):
            remark += f"; {others} more found that are not annotated"
        if math.isfinite(kept := summary["variance_kept"]):
            remark += f"; automatic landmarks keep {kept:.0%} of the Procrustes variance"
        return "\n".join([head, *rows, line("mean", summary, remark)])


def cross_validate(
    examples: Sequence[Example] | Sequence[VolumeExample],
    folds: int | None = None,
    *,
    settings: TrainSettings | None = None,
    search: SearchSettings | None = None,
    weight_mask: ArrayLike | None = None,
    progress: Progress = silent,
    **changes: Any,
) -> Report:
    """Measure the error to expect: search each example automatically with a model of the others.

    Parameters
    ----------
    examples : list of Example, or list of VolumeExample
        At least two.
    folds : int, optional
        Into how many groups the images are split. By default one image is left out at a time, or a
        tenth when there are more than 30. The objects of one image are left out together, and each is
        scored against the nearest one that `search_all` finds.
    settings : TrainSettings, optional
    search : SearchSettings, optional
    weight_mask : array, optional
        As for `train`. Every fold's model gets these weights.
    progress : callable, optional
        Called with (done, total, activity). It may raise `Cancelled`.
    **changes
        Fields of `TrainSettings` or `SearchSettings`.

    Returns
    -------
    Report
        Print it for a line for each example; ``cases`` and ``summary()`` hold the figures.

    Examples
    --------
    >>> report = aam.cross_validate(aam.sample("ring", 3))
    >>> report.summary()["failures"]
    0
    """
    listed = _at_least_two(examples)
    volumes = are_volumes(listed, weight_mask)
    mask = None if volumes else weight_mask_of(listed, weight_mask)
    of_search = {name: changes[name] for name in changes if name in SearchSettings.model_fields}
    of_training = {n: changes[n] for n in changes if n in TrainSettings.model_fields or n not in of_search}
    settings = (settings or TrainSettings()).updated(**of_training)
    search = (search or SearchSettings()).updated(**of_search)
    if folds is not None and folds < 2:
        raise AamError(f"Cross-validation needs at least 2 folds, not {folds}.")
    trials = Trials(listed, search)
    units = _left_out_together(trials)
    folds = min(folds or (len(units) if len(units) <= _MOST_SINGLE_FOLDS else 10), len(units))
    kept = [
        sorted(chain(*(one for at, one in enumerate(units) if at % folds != fold))) for fold in range(folds)
    ]
    if not volumes:
        trials.examples = listed = _learnable(listed, kept)
    for fold, indices in enumerate(kept):
        others = [listed[index] for index in indices]
        model = (
            build_volume_model(others, settings)
            if volumes
            else build_model(others, settings, mask, validate=False)
        )
        for unit in units[fold::folds]:
            progress(len(trials.cases), len(listed), "Cross-validating")
            trials.run(model, unit)
    progress(len(listed), len(listed), "Cross-validating")
    return Report.of(trials, settings, search)


def evaluate(
    model: Any, examples: Sequence[Any], search: SearchSettings, free_outlines: bool, progress: Progress
) -> Report:
    """How a finished model does on these examples."""
    trials = Trials(examples, search, free_outlines)
    for indices in trials.images:
        progress(len(trials.cases), len(examples), "Searching")
        trials.run(model, indices)
    return Report.of(trials, model.settings, search)


def learning_curve(
    examples: Sequence[Example],
    *,
    settings: TrainSettings | None = None,
    weight_mask: ArrayLike | None = None,
    progress: Progress = silent,
) -> dict[int, float]:
    """The mean point-to-curve error against the number of examples, over a few splits of each size."""
    examples = _at_least_two(examples)
    examples = _learnable(examples, [[index] for index in range(len(examples))])
    trials = Trials(examples, SearchSettings())
    units = _left_out_together(trials)
    mask, total = weight_mask_of(examples, weight_mask), len(units)
    sizes = np.unique(np.geomspace(1, total - 1, 6).round().astype(int))
    firsts = np.unique(np.arange(4) * total // 4)
    curve = {}
    for done, size in enumerate(sizes):
        errors = []
        for split, first in enumerate(firsts):
            progress(done * len(firsts) + split, len(sizes) * len(firsts), "Measuring the learning curve")
            turned = units[first:] + units[:first]
            learned = [examples[index] for index in chain(*turned[-size:])]
            model = build_model(learned, settings or TrainSettings(), mask, validate=False)
            for unit in turned[:-size][:5]:
                trials.run(model, unit)
                errors += [trials.cases[index].point_to_curve for index in unit]
        curve[round(size * len(examples) / total)] = float(np.mean(errors))
    return curve


def displacement_curve(
    model: Model, examples: Sequence[Example], axis: Literal["row", "column", "angle", "scale"] = "column"
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The paper's figure 1: actual displacements, and the mean and deviation of one step's predictions.

    They are in pixels along the mean shape's rows or columns, in degrees, or in per cent.
    """
    level_pixel = model.searcher.coarsest_step(model.appearance)
    radius = centroid_size(model.mean_shape.points) / np.sqrt(len(model.mean_shape.points))
    unit = {"angle": 1j * np.pi / 180, "scale": 0.01, "row": 1, "column": 1j}[axis]
    turning = axis in ("angle", "scale")
    actual = np.linspace(-4, 4, 17) * level_pixel / (radius * abs(unit) if turning else 1)
    predicted = []
    for example in examples[:: len(examples) // 20 + 1]:
        pose, aligned = model.align(example.shape)
        pyramid, row = Pyramid(example.image, choice=model.channels), []
        for amount in actual:
            move = Pose(np.exp(amount * unit)) if turning else Pose(shift=amount * unit)
            displaced = pose.apply(move.apply(aligned))
            stepped = model.first_step(pyramid, example.shape.with_points(displaced))
            back = fit_pose(pose.undo(stepped), pose.undo(displaced))
            row.append(((np.log(back.factor) if turning else back.shift) / unit).real)
        predicted.append(row)
    return actual, np.mean(predicted, axis=0), np.std(predicted, axis=0)


def _left_out_together(trials: Trials) -> list[list[int]]:
    """The examples of each image, or single objects if there is only one image."""
    return trials.images if len(trials.images) > 1 else [[index] for index in trials.images[0]]


def _learnable(examples: list[Example], training_sets: list[list[int]]) -> list[Example]:
    """Without the parts that one of these sets of examples lacks altogether, such as a newly added one."""
    shapes = learnable(
        [each.shape for each in examples], [[examples[i].shape for i in one] for one in training_sets]
    )
    return [example.with_shape(shape) for example, shape in zip(examples, shapes, strict=True)]


def _at_least_two(examples: Sequence[Any]) -> list[Any]:
    examples = list(examples)
    if len(examples) < 2:
        raise AamError("Evaluation needs at least two examples: one to learn from and one to try.")
    if not are_volumes(examples, None):
        align_examples(examples)  # names a bad example now, not after some folds
    return examples
