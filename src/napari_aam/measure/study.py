"""All results of a study together: their shape space, their groups, and how the groups differ."""

import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Path, Shape
from napari_aam.io.files import as_text_cell, grouped, natural_key, numbered
from napari_aam.io.images.image import Image
from napari_aam.io.images.units import conversion_factor
from napari_aam.measure.measurements import own_length_power
from napari_aam.measure.shape_statistics import ShapeSpace, holm, permutation_test, procrustes_pca

MOST_PAIRED_GROUPS = 60  # past this, 1,770 pairs, only the test of all groups is made
_SCORED_VARIANCE = 0.98  # the table has the scores of the components that explain this share
# Columns that say where and how an object was found, and nothing about the object itself.
_NO_MEASUREMENT = re.compile(
    r"confidence|uncertainty|radius90|centre_(row|column|slice|[xyz])|angle|scale|time|depth"
)
# MorphoJ splits an ID at these characters, even within quotes.
_UNFIT_FOR_IDS = str.maketrans(',;"', "___")


@dataclass(frozen=True, eq=False)
class Observation:
    """One object of the results table. `points` (n, d) are in its unit, and `number` counts from 1."""

    id: str
    image: str
    plane: int
    number: int
    points: np.ndarray
    paths: tuple[Path, ...] = ()
    row: Mapping[str, Any] = field(default_factory=dict)
    group: str = ""

    @property
    def unit(self) -> str:
        return self.row.get("unit", "")


@dataclass(frozen=True)
class GroupTest:
    """A permutation test of shape between two groups, or among all.

    `distance` is the Procrustes distance between two groups' mean shapes, and `r_squared` the share of
    the variance in shape that lies between the groups. `p_holm` allows for the number of pairs.
    """

    groups: tuple[str, ...]
    specimens: int
    distance: float | None
    r_squared: float
    p: float
    p_holm: float | None = None


@dataclass(frozen=True)
class GroupSummary:
    """One measurement in one group. `unit` is the specimens' unit of length; `sd` needs two values."""

    group: str
    unit: str
    members: tuple[Observation, ...] = field(repr=False)
    values: tuple[float, ...] = field(repr=False)
    mean: float
    sd: float | None


class Study:
    """Shape statistics of all results of a batch, an export or a project.

    It is the `study` of what `segment`, `export` and `measure` return, and the dock handle's `study()`.

    Parameters
    ----------
    observations : sequence of Observation
        The measured objects. Those with other points than most are left out of the shape statistics.
    powers : dict, optional
        By the column of each of the user's own measurements, the power of length in its unit. It lets
        groups pool specimens that were measured in different units.

    Attributes
    ----------
    specimens : list of Observation
        The objects in the shape statistics, each with its `id`, `group`, `points` and table `row`.
    space : ShapeSpace
        Their Procrustes `coordinates`, and the `scores`, `components` and `shares` of the PCA.
    groups : list of str
        The groups' names.

    Examples
    --------
    >>> rings = aam.sample("ring", 6)
    >>> items = [aam.Item((ring.name, ring.image), [ring.shape]) for ring in rings]
    >>> groups = {ring.name: "ab"[number % 2] for number, ring in enumerate(rings)}
    >>> study = aam.export(items, "results", groups=groups, contact_sheet=False).study
    >>> study.space.scores.shape
    (6, 5)
    >>> study.tests[0].groups
    ('a', 'b')
    """

    def __init__(self, observations: Sequence[Observation], powers: Mapping[str, int] | None = None) -> None:
        self._powers = powers or {}
        # Names that differ only in what an ID cannot hold are told apart by a number.
        spellings = {one.id: numbered(one.id) for one in observations}
        self.observations = observations = [replace(one, id=next(spellings[one.id])) for one in observations]
        sizes = Counter(one.points.shape for one in observations)
        # Without a majority, these are freehand outlines whose points do not correspond.
        usual = next((size for size, count in sizes.most_common(1) if 2 * count >= len(observations)), None)
        # A held shape does not lie on its image as that is now.
        self.specimens = [
            one
            for one in observations
            if one.points.shape == usual and _has_extent(one.points) and one.row.get("status") != "held"
        ]
        self.groups = sorted({one.group for one in self.specimens} - {""}, key=natural_key)

    @cached_property
    def placed(self) -> np.ndarray:
        """(specimens, n) bool: the points that are not missing."""
        return np.array([~np.isnan(one.points[:, 0]) for one in self.specimens])

    @cached_property
    def space(self) -> ShapeSpace:
        """Of the points that at least one specimen has."""
        if not self.specimens:
            raise AamError("There are no shapes to compare yet. Outline or search some images first.")
        return procrustes_pca(np.array([one.points for one in self.specimens])[:, self.placed.any(axis=0)])

    def complete(self, points: np.ndarray) -> np.ndarray:
        """Points (..., m, d) of the shape space in the specimens' numbering, NaN where none has the point."""
        usable = np.logical_or.reduce(self.placed)
        whole = np.full((*points.shape[:-2], len(usable), points.shape[-1]), np.nan)
        whole[..., usable, :] = points
        return whole

    def table_rows(self) -> Iterator[dict[str, Any]]:
        """Each observation's row, with its ID, its group and its shape scores in standard deviations."""
        scores = {}
        if self.specimens:
            kept = int(np.searchsorted(np.cumsum(self.space.shares), _SCORED_VARIANCE)) + 1
            standard = (self.space.scores / np.sqrt(self.space.variances))[:, :kept]
            scores = dict(
                zip(self.specimens, standard if standard.size else np.zeros((len(standard), 1)), strict=True)
            )
        for one in self.observations:
            row = {**one.row, "id": one.id} | ({"group": one.group} if self.groups else {})
            yield row | {f"shape_score_{n}": float(score) for n, score in enumerate(scores.get(one, ()), 1)}

    def points_in_one_unit(self) -> list[np.ndarray]:
        """Each specimen's points in the commonest unit, as far as its own converts to that."""
        common = _conversions([one.unit for one in self.specimens], 1)
        return [one.points * common[one.unit][1] for one in self.specimens]

    def mean_shape(self, group: str | None = None) -> np.ndarray:
        """(n, d): the mean Procrustes coordinates of one group, or of all specimens."""
        if group is not None and group not in self.groups:
            raise AamError(f"There is no group {group!r}. Choose from {', '.join(self.groups) or 'none'}.")
        members = [group in (None, one.group) for one in self.specimens]
        return self.complete(self.space.coordinates[members].mean(axis=0))

    @cached_property
    def tests(self) -> list[GroupTest]:
        """The test of all groups, if there are more than two, and then that of each pair."""
        if len(self.groups) < 2:
            return []
        # The planes of a stack are not independent, so each of its objects counts once, by its mean.
        rows = [at for at, one in enumerate(self.specimens) if one.group]
        objects = grouped(rows, lambda at: (self.specimens[at].image, self.specimens[at].number)).values()
        scores = np.array([self.space.scores[planes].mean(axis=0) for planes in objects])
        number_of = {group: number for number, group in enumerate(self.groups)}
        numbers = np.array([number_of[self.specimens[planes[0]].group] for planes in objects])
        overall = []
        if len(self.groups) > 2:
            overall = [GroupTest(tuple(self.groups), len(scores), None, *permutation_test(scores, numbers))]
        return overall + (self._pair_tests(scores, numbers) if len(self.groups) <= MOST_PAIRED_GROUPS else [])

    @property
    def measurements(self) -> list[str]:
        """The table's columns that can be compared by group."""
        numeric = (
            name for one in self.observations for name, value in one.row.items() if isinstance(value, float)
        )
        return [name for name in dict.fromkeys(numeric) if not _NO_MEASUREMENT.fullmatch(name)]

    def by_group(self, measurement: str) -> list[GroupSummary]:
        """A column of the table by group, in the commonest unit. Sizes in pixels are kept apart."""
        if measurement not in self.measurements:
            raise AamError(
                f"There is no measurement {measurement!r}. Choose from {', '.join(self.measurements)}."
            )
        known = [one for one in self.observations if np.isfinite(np.float64(one.row.get(measurement)))]
        power = self._powers.get(measurement, own_length_power(measurement))
        common = _conversions([one.unit for one in known], power)
        summaries = []
        for (group, unit), members in grouped(known, lambda one: (one.group, common[one.unit][0])).items():
            values = tuple(one.row[measurement] * common[one.unit][1] for one in members)
            sd = float(np.std(values, ddof=1)) if len(values) > 1 else None
            summaries.append(GroupSummary(group, unit, tuple(members), values, float(np.mean(values)), sd))
        return sorted(summaries, key=lambda one: (not one.group, natural_key(one.group), one.unit))

    def __repr__(self) -> str:
        return f"Study({len(self.specimens)} specimens, {len(self.groups)} groups)"

    def _pair_tests(self, scores: np.ndarray, numbers: np.ndarray) -> list[GroupTest]:
        pairs = []
        for first, second in combinations(range(len(self.groups)), 2):
            both = np.isin(numbers, (first, second))
            step = scores[numbers == first].mean(axis=0) - scores[numbers == second].mean(axis=0)
            r_squared, p = permutation_test(scores[both], (numbers[both] == second).astype(int))
            names = self.groups[first], self.groups[second]
            pairs.append((names, int(both.sum()), float(np.linalg.norm(step)), r_squared, p))
        adjusted = holm(np.array([pair[-1] for pair in pairs])).tolist()
        return [GroupTest(*pair, p_holm) for pair, p_holm in zip(pairs, adjusted, strict=True)]


def specimen_id(name: str, image: Image, plane: int, number: int, objects: int) -> str:
    """A name that tables, TPS files and MorphoJ all keep as it is, such as "a.tif [3] #2"."""
    name += f" [{plane}]" * (image.planes > 1) + f" #{number}" * (objects > 1)
    return as_text_cell(" ".join(name.translate(_UNFIT_FOR_IDS).split()))


def observations_on(
    name: str,
    image: Image,
    plane: int,
    shapes: Sequence[Shape],
    rows: Sequence[Mapping[str, Any]],
    groups: Mapping[str, str],
) -> list[Observation]:
    """The objects on one plane of an image, each with its row of the table."""
    return [
        Observation(
            specimen_id(name, image, plane, number, len(shapes)),
            name,
            plane,
            number,
            shape.points * (image.part_at(plane).spacing or 1),
            shape.paths,
            {sys.intern(column): value for column, value in row.items()},
            groups.get(name, ""),
        )
        for number, (shape, row) in enumerate(zip(shapes, rows, strict=True), 1)
    ]


def _conversions(units: Sequence[str], power: int | None) -> dict[str, tuple[str, float]]:
    """For each unit of length, the commonest one that it converts to, and the factor for this power of it."""
    ranked = [unit for unit, _ in Counter(units).most_common()]
    if not power:  # 0 needs no conversion, and an unknown power allows none
        return {unit: (unit if power is None else ranked[0], 1.0) for unit in ranked}
    return {
        unit: next((to, factor**power) for to in ranked if (factor := conversion_factor(unit, to)))
        for unit in ranked
    }


def _has_extent(points: np.ndarray) -> bool:
    present = points[~np.isnan(points[:, 0])]
    return len(present) > 1 and bool(np.ptp(present, axis=0).any())
