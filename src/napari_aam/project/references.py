"""Finds a project's template, and the reference shape that drawings are matched to."""

from collections.abc import Callable
from typing import Any

from napari_aam.engine.correspondence.outlines import aligned
from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.adoption import absent_parts, shared_parts
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.geometry.template import Template
from napari_aam.project import encoding
from napari_aam.project.entry import Key, Specimen
from napari_aam.project.store import Store


class References:
    """`accepted` gives the accepted images, the earliest first. Answers are kept until the store changes."""

    def __init__(self, store: Store, accepted: Callable[[], list[Key]]) -> None:
        self._store, self._accepted = store, accepted
        self._known: tuple[int, dict[Any, Any]] = (-1, {})
        self._parsed: tuple[Any, Template | None] = (None, None)

    def stored(self) -> Template | None:
        """The template as it was last edited. Until then, the first accepted shape stands for it."""
        value = self._store["template"]["value"]
        if value is not self._parsed[0]:
            try:
                self._parsed = value, Template.model_validate(value) if value else None
            except ValueError:
                raise AamError(
                    f"{self._store.file}: the line of the template is damaged. Repair it."
                ) from None
        return self._parsed[1]

    def template(self) -> Template | None:
        """The stored one, unless the first accepted shape shares no part with it, and so is a new start."""

        def find() -> Template | None:
            stored = self.stored()
            first = next(filter(None, (self._first_on(key, None) for key in self._accepted())), None)
            if first is None or (stored and shared_parts(Template.of(first.shape), stored)):
                return stored
            return Template.of(first.shape)

        return self._once("template", find)

    def reference(self, besides: Key | None) -> Shape | None:
        """The first accepted shape, with any path or new landmark that it lacks taken from a later one."""
        return self._once(
            besides, lambda: self._reference([key for key in self._accepted() if key != besides])
        )

    def awaits_parts(self, key: Key) -> bool:
        """Whether an object on the image lacks a part that was added later and is placed on another image."""

        def placed_anywhere() -> set[str]:
            objects = (stored for key in self._accepted() for stored in self._store[key]["objects"])
            ids = {part.id for part in (self.template() or Template()).parts}
            return ids & set().union(*map(encoding.placed_ids, objects))

        if self.stored() is None:
            return False
        wanted = self._once("placed", placed_anywhere)
        return any(
            own & wanted and wanted - own for own in map(encoding.placed_ids, self._store[key]["objects"])
        )

    def _reference(self, keys: list[Key]) -> Shape | None:
        template = self.template()
        first = next(filter(None, (self._first_on(key, template) for key in keys)), None)
        if first is None:
            return None
        shape, own = first.shape, Template.of(first.shape)
        points, absent = shape.points.copy(), absent_parts(shape)
        for part in own.parts:
            if part.id not in absent or (part.kind == "landmark" and part.id not in first.pending):
                continue
            rows = list(part.indices)
            having = (key for key in keys if part.id in encoding.placed_ids(self._store[key]["objects"][0]))
            for other in (one.shape for key in having if (one := self._first_on(key, template))):
                if (
                    own.fits(other)
                    and other.present[rows].any()
                    and (other.present & shape.present).sum() > 1
                ):
                    points[rows] = aligned(other.points, shape.points)[rows]
                    break
        return shape.with_points(points)

    def _first_on(self, key: Key, template: Template | None) -> Specimen | None:
        """An image's first shape. None for a volume, or for a damaged record (reported on opening)."""
        try:
            record = self._store[key]
            return (
                None if record["objects"][0].get("volume") else encoding.decode(record, template).specimens[0]
            )
        except encoding.DAMAGE:
            return None

    def _once(self, question: Any, find: Callable[[], Any]) -> Any:
        with self._store.lock:
            if self._known[0] != self._store.revision:
                self._known = self._store.revision, {}
            answers = self._known[1]
            if question not in answers:
                answers[question] = find()
            return answers[question]
