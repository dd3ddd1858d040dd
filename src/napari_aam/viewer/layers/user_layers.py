"""Opens the user's own image layers as a project, and keeps it in step with them."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from napari.layers import Image as ImageLayer

from napari_aam.engine.errors import AamError
from napari_aam.io.images.arrays import as_channels
from napari_aam.io.images.image import Image
from napari_aam.project.images import ArrayImages
from napari_aam.viewer.layers.image_display import ImageDisplay
from napari_aam.viewer.layers.layer_images import image_of

_PLACING_EVENTS = ("scale", "rotate", "shear", "affine", "units")


class UserLayers:
    def __init__(self, display: ImageDisplay) -> None:
        self.display, self.session = display, display.session
        self._checking = self.session.job()
        self._links: list[tuple[Any, Any]] = []
        self._changed: set[str] = set()  # the images whose new data is yet to be looked at
        self.session.opened.connect(self._follow_layers)
        self.session.closed.connect(self._let_go)

    def open(self, layers: Sequence[ImageLayer], as_one: bool = False, volumes: bool | None = None) -> None:
        """Each layer is an image, or with `as_one`, a channel of one image."""
        if not layers:
            raise AamError("There is no image layer. Drag an image onto napari, or open a folder.")
        sources = {group[0].name: group for group in ([layers] if as_one else [[one] for one in layers])}
        self.session.open(
            partial(ArrayImages, {name: _image(group) for name, group in sources.items()}), volumes
        )
        self.display.sources = sources

    def _follow_layers(self) -> None:
        self._let_go()
        images = self.session.need_project().images
        for name, layers in self.display.sources.items() if isinstance(images, ArrayImages) else ():
            for layer in layers:
                for event in (*_PLACING_EVENTS, "data"):
                    callback = partial(self._on_change, name, event == "data")
                    getattr(layer.events, event).connect(callback)
                    self._links.append((getattr(layer.events, event), callback))

    def _let_go(self) -> None:
        for event, callback in self._links:
            event.disconnect(callback)
        self._links, self._changed = [], set()

    def _on_change(self, name: str, has_new_data: bool, _: Any = None) -> None:
        """Describe the changed layer anew at once, since a script may export in its next line."""
        session, project = self.session, self.session.need_project()
        images, layers = project.images, self.display.sources.get(name)
        if not isinstance(images, ArrayImages) or layers is None:
            return
        try:
            images.update(name, _image(layers))
        except AamError as error:  # such as channels that no longer have one shape
            session.report(error)
            return
        session.sizes_changed.emit()
        if session.are_volumes and session.wanted and not has_new_data:
            session.go_to(session.wanted)  # a volume holds its voxel size
        if has_new_data:
            self._changed.add(name)
            if session.wanted and session.wanted.image == images.name_of[name]:
                session.go_to(session.wanted if session.wanted in project.keys else project.keys[0])

            def look_again(_: Any, names: tuple[str, ...] = tuple(self._changed)) -> None:
                project.check_images()
                for each in names:
                    images.learn_pixels(each)

            self._checking.start(look_again, lambda _: self._changed.clear())


def _image(layers: Sequence[ImageLayer]) -> Image:
    images = [image_of(layer) for layer in layers]
    return images[0] if len(images) == 1 else as_channels(images)
