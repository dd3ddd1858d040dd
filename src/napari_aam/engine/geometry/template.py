"""The template: the named landmarks and paths of a study, and the measurements defined on them."""

from collections.abc import Sequence
from functools import lru_cache
from hashlib import sha256
from typing import Self

from numpy.typing import ArrayLike
from pydantic import model_validator

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Path, Shape
from napari_aam.engine.geometry.template_parts import FrozenModel, Measurement, Spot, TemplatePart


class Template(FrozenModel):
    """The named landmarks and paths that all the shapes of a study have, and what is measured on them.

    It holds no coordinates. A project and a model each have one, and their shapes remember it.
    `TemplateEditor` changes it.

    Parameters
    ----------
    parts : tuple of TemplatePart
        The landmarks in the order of their points, and then the paths.
    measurements : tuple of Measurement
        In the order of their columns. A ratio comes after the two that it divides.

    Examples
    --------
    >>> template = aam.Template.of(aam.sample("ring", 1)[0].shape)
    >>> [path.name for path in template.paths]
    ['wall', 'cavity']
    """

    parts: tuple[TemplatePart, ...] = ()
    measurements: tuple[Measurement, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len({part.id for part in self.parts}) < len(self.parts):
            raise ValueError("two parts have the same id")
        on_paths = {index for path in self.paths for index in path.indices}
        indices = sorted([*on_paths, *(index for landmark in self.landmarks for index in landmark.indices)])
        if indices != list(range(len(indices))) or any(len(one.indices) > 1 for one in self.landmarks):
            raise ValueError("each point must be one landmark, or lie on a path")
        if self.parts != (*sorted(self.landmarks, key=lambda part: part.indices), *self.paths):
            raise ValueError("the landmarks must come first, in the order of their points")
        ids, paths, names = {part.id for part in self.parts}, {path.id for path in self.paths}, set[str]()
        for each in self.measurements:
            if each.name in names:
                raise ValueError(f"there is a measurement called {each.name!r} already")
            allowed = ids if each.kind in ("width", "extent") else paths
            if not (each.part_ids <= ids and allowed.issuperset(each.parts) and names.issuperset(each.of)):
                raise ValueError(f"the measurement {each.name!r} needs something that the template lacks")
            names.add(each.name)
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

    @property
    def labels(self) -> dict[str, str]:
        """What to call each part, by its id: its name, or else "landmark 7" or "path 2"."""
        landmarks = {part.id: part.name or f"landmark {part.indices[0] + 1}" for part in self.landmarks}
        return landmarks | {part.id: part.name or f"path {at}" for at, part in enumerate(self.paths, 1)}

    def part(self, label: str) -> TemplatePart:
        """The landmark or path with this name, label or id. A landmark's number, such as "7", will do too."""
        wanted, labels = _plain(label), self.labels
        aliases = {_plain(f"path {at}"): part for at, part in enumerate(self.paths, 1)}
        for part in self.landmarks:
            aliases |= dict.fromkeys((f"{part.indices[0] + 1}", f"landmark{part.indices[0] + 1}"), part)
        found = [part for part in self.parts if label == part.id or wanted == _plain(labels[part.id])]
        if len(found) > 1:
            raise AamError(f"Several parts are called {label!r}. Give a number, as in '7' or 'path 2'.")
        if not found and wanted not in aliases:
            raise AamError(f"The template has no part {label!r}. It has: {', '.join(labels.values())}.")
        return found[0] if found else aliases[wanted]

    def part_at(self, index: int) -> TemplatePart:
        """The landmark or path that the point with this index belongs to."""
        for part in self.parts:
            if index in part.indices:
                return part
        raise AamError(f"There is no point {index + 1}: the template has {self.point_count}.")

    def spot(self, index: int) -> Spot:
        """The point with this index, in a form that outlasts changes to the template."""
        part = self.part_at(index)
        return Spot(part=part.id, along=part.indices.index(index) / part.steps)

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

    def __str__(self) -> str:
        labels, lines = self.labels, []
        for part in self.parts:
            kind = "landmark" if part.kind == "landmark" else "hole" if part.hole else "path"
            lines.append(f"{part.numbers:>9}  {kind:10}{labels[part.id]}")
        for each in self.measurements:
            operands = [
                *(self._spot_label(spot) for spot in each.points),
                *map(labels.__getitem__, each.parts),
            ]
            lines.append(f"{'':9}  {each.kind:10}{each.name}, of {' and '.join([*operands, *each.of])}")
        return "\n".join(lines)

    def _spot_label(self, spot: Spot) -> str:
        part = self.part(spot.part)
        nearest = part.indices[round(spot.along * part.steps) % len(part.indices)]
        return self.labels[part.id] if part.kind == "landmark" else f"point {nearest + 1}"


def _plain(label: str) -> str:
    if not isinstance(label, str):
        raise AamError(f"Give a name, or a point's number from 1 as text, such as '7', not {label!r}.")
    return "".join(label.split()).casefold()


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
