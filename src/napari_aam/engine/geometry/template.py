"""The template: the named landmarks and paths that all the shapes of a study have."""

from collections.abc import Sequence
from functools import lru_cache
from hashlib import sha256
from typing import Literal, Self

from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict, Field, model_validator

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Path, Shape


class TemplatePart(BaseModel):
    """One landmark or path. Its `id` stays the same when it is renamed, moved or resampled.

    `indices` are its rows in a shape's points. The flags and `point_names` are for paths, as in `Path`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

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


class Template(BaseModel):
    """The named landmarks and paths that all the shapes of a study have. It holds no coordinates.

    A project and a model each have one, and their shapes remember it.

    Parameters
    ----------
    parts : tuple of TemplatePart
        The landmarks in the order of their points, and then the paths.

    Examples
    --------
    >>> template = aam.Template.of(aam.sample("ring", 1)[0].shape)
    >>> [path.name for path in template.paths]
    ['wall', 'cavity']
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    parts: tuple[TemplatePart, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len({part.id for part in self.parts}) < len(self.parts):
            raise ValueError("two parts have the same id")
        on_paths = {index for path in self.paths for index in path.indices}
        indices = sorted([*on_paths, *(index for landmark in self.landmarks for index in landmark.indices)])
        if indices != list(range(len(indices))) or any(len(one.indices) > 1 for one in self.landmarks):
            raise ValueError("each point must be one landmark, or lie on a path")
        return self

    @staticmethod
    def of(shape: Shape) -> "Template":
        """The template that a shape follows, or else one made from its own paths and names.

        Shapes with the same layout get the same ids, wherever and whenever this is called.
        """
        if shape.template is not None and shape.template.fits(shape):
            return shape.template
        return _derived(len(shape.points), shape.paths, shape.names)

    @staticmethod
    def of_landmarks(names: Sequence[str]) -> "Template":
        """A template of lone landmarks, which serves for points of any dimension."""
        return _derived(len(names), (), tuple(names))

    @property
    def landmarks(self) -> list[TemplatePart]:
        return [part for part in self.parts if part.kind == "landmark"]

    @property
    def paths(self) -> list[TemplatePart]:
        return [part for part in self.parts if part.kind == "path"]

    @property
    def point_count(self) -> int:
        return max((max(part.indices) + 1 for part in self.parts), default=0)

    @property
    def point_names(self) -> tuple[str, ...]:
        """A name for each point, or none at all if no point has one."""
        names = [""] * self.point_count
        for part in self.parts:
            own = (part.name,) if part.kind == "landmark" else part.point_names
            for index, name in zip(part.indices, own, strict=False):
                names[index] = name
        return tuple(names) if any(names) else ()

    def fits(self, shape: Shape) -> bool:
        """Whether a shape has as many points, joined into the same paths."""
        joined = [path.indices for path in shape.paths]
        return len(shape.points) == self.point_count and joined == [path.indices for path in self.paths]

    def shape(self, points: ArrayLike) -> Shape:
        """The shape with these (n, 2) points, and the template's paths and names."""
        shape = Shape(points, [path.as_path() for path in self.paths], self.point_names, self)
        if len(shape.points) != self.point_count:
            raise AamError(f"There are {len(shape.points)} points, but the template has {self.point_count}.")
        return shape


@lru_cache(maxsize=64)
def _derived(count: int, paths: tuple[Path, ...], names: tuple[str, ...]) -> Template:
    prefix = sha256(repr((count, [path.indices for path in paths])).encode()).hexdigest()[:4]
    names = names or ("",) * count
    lone = sorted(set(range(count)).difference(*(path.indices for path in paths)))
    parts = [
        TemplatePart(id=f"{prefix}l{number}", kind="landmark", indices=(index,), name=names[index])
        for number, index in enumerate(lone, 1)
    ]
    for number, path in enumerate(paths, 1):
        own = tuple(names[index] for index in path.indices)
        parts.append(
            TemplatePart(id=f"{prefix}p{number}", kind="path", point_names=own * any(own), **vars(path))
        )
    return Template(parts=tuple(parts))
