"""What a template is made of: landmarks, paths and the definitions of measurements."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from napari_aam.engine.geometry.shape import Path

MeasurementKind = Literal[
    "distance", "angle", "length", "curvature", "area", "width", "extent", "thickness", "ratio"
]
Direction = Literal["vertical", "horizontal", "longest"]
Statistic = Literal["mean", "min", "max"]

NEEDS: dict[str, str] = {
    "distance": "two points",
    "angle": "three points with the corner second, or two points on each of two lines",
    "length": "one path, or two or more points",
    "curvature": "one path, or three or more points",
    "area": "one path, or three or more points",
    "width": "one or more paths or landmarks",
    "extent": "one or more paths or landmarks",
    "thickness": "two paths",
    "ratio": "two measurements",
}


class FrozenModel(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class TemplatePart(FrozenModel):
    """One landmark or path. Its `id` stays the same when it is renamed, moved or resampled.

    `indices` are its rows in a shape's points. The flags and `point_names` are for paths, as in `Path`.
    """

    id: str
    kind: Literal["landmark", "path"]
    indices: tuple[int, ...] = Field(min_length=1)
    name: str = ""
    closed: bool = True
    outer: bool = True
    hole: bool = False
    artificial: bool = False
    point_names: tuple[str, ...] = ()

    def as_path(self) -> Path:
        return Path(self.indices, self.closed, self.outer, self.hole, self.artificial, self.name)

    @property
    def numbers(self) -> str:
        """The numbers of its points as users see them, from 1: "13" or "14-53"."""
        return "-".join(dict.fromkeys(str(end(self.indices) + 1) for end in (min, max)))

    @property
    def steps(self) -> int:
        """The number of steps from point to point along it, and 1 for a single point."""
        return max(len(self.indices) - (not self.closed), 1)


class Spot(FrozenModel):
    """A landmark, or a place on a path, by the part's id.

    `along` is the share of the path's steps that come before it, so it outlasts a change of their number.
    """

    part: str
    along: float = Field(default=0, ge=0, le=1)


class Measurement(FrozenModel):
    """The definition of one column of the results.

    `points` and `parts` (ids) say what is measured, and `of` names a ratio's numerator and denominator.
    A width is taken across `axis`, and an extent along it. `statistic` sums up a thickness.
    """

    name: str = Field(min_length=1)
    kind: MeasurementKind
    points: tuple[Spot, ...] = ()
    parts: tuple[str, ...] = ()
    of: tuple[str, ...] = ()
    axis: Direction | tuple[Spot, Spot] = "vertical"
    statistic: Statistic = "mean"

    @model_validator(mode="after")
    def _check(self) -> Self:
        points, parts, others = len(self.points), len(self.parts), len(self.of)
        is_line = parts == 1 or points >= (2 if self.kind == "length" else 3)
        enough = {
            "distance": points == 2,
            "angle": points in (3, 4),
            "width": parts > 0,
            "extent": parts > 0,
            "thickness": parts == 2,
            "ratio": others == 2,
        }.get(self.kind, is_line)
        if not enough or sum(map(bool, (points, parts, others))) > 1:
            raise ValueError(f"the {self.kind} needs {NEEDS[self.kind]}")
        return self

    @property
    def part_ids(self) -> set[str]:
        """Of every part that it depends on directly."""
        spots = self.points + (() if isinstance(self.axis, str) else self.axis)
        return {*self.parts, *(spot.part for spot in spots)}
