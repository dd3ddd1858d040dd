"""Step 1: choose the images, and bring in annotations that exist already."""

import os
from typing import Any

from magicgui.widgets import CheckBox, ComboBox
from napari.layers import Image, Labels, Layer, Points, Shapes

from napari_aam.samples import SAMPLES, VOLUME_SAMPLES
from napari_aam.viewer.layers.open_layers import layer_choices
from napari_aam.viewer.widgets.folds.channels_fold import ChannelsFold
from napari_aam.viewer.widgets.folds.pixel_size_fold import PixelSizeFold
from napari_aam.viewer.widgets.panel import Fold, Panel, offer, row, text_label, tooltip
from napari_aam.viewer.widgets.table_view import Table

MOST_PROBLEMS = 8


class ImagesStep(Panel):
    def build(self) -> None:
        work = self.work
        self.sample = ComboBox(choices=[*SAMPLES, *VOLUME_SAMPLES], tooltip="The synthetic sample to try")
        self.image = ComboBox(tooltip="A stack, a channel, or every image layer")
        self.paths, self.points = ComboBox(tooltip="Your outlines"), ComboBox(tooltip="Your landmarks")
        self.separate = CheckBox(
            text="Each path is an object of its own",
            tooltip=tooltip("Otherwise all that is drawn on a plane makes one object."),
        )
        self.table = Table(
            ["Image", "Status"], lambda key: self.session.attempt(self.session.go_to, key), lists_images=True
        )
        self.summary, self.problems = text_label(), text_label()
        ways = [("Each stack is planes", False), ("Each stack is a volume", True)]
        tip = (
            "Planes are outlined one by one, and a volume is painted as a whole. Each way keeps its own work."
        )
        self.stacks = self.on_change(
            ComboBox(choices=ways, tooltip=tooltip(tip)),
            self.session.use_volumes,
            lambda: self.session.are_volumes,
        )
        self.open_layers = Fold(
            "Layers that are open",
            row(self.image, self.button("Use layer", "Work on this image layer.", self._use_layer)),
            row(self.paths, self.points),
            self.only_for_planes(self.separate),
            self.button("Take as annotations", "Accept what these layers hold, on every plane.", self._take),
        )
        self.add(
            self.button(
                "Open folder…",
                "Annotations that lie beside the images come in as accepted.",
                lambda: self.with_folder("Open a folder of images", work.open_folder),
            ),
            row(
                self.button(
                    "Try sample:",
                    "Synthetic images to practise on. They are deleted when napari ends.",
                    self._open_sample,
                ),
                self.sample,
            ),
            self.stacks,
            self.open_layers,
            Fold("Annotation files", *self._file_buttons()),
        )
        self.pixel_size = self.add_fold("Pixel size", PixelSizeFold)
        self.channels = self.add_fold("Channels", ChannelsFold)
        self.add(self.table, stretch=1)
        self.add(self.summary, self.problems)
        self._layer_names: list[str] | None = None

    def refresh(self) -> None:
        super().refresh()
        names = [f"{id(layer)} {name}" for name, (layer,) in layer_choices(self.work.viewer, Layer)]
        names += ["volumes"] * self.session.are_volumes
        if names != self._layer_names:
            if names and not self._layer_names and self.session.project is None:
                self.open_layers.set_open(True)
            self._layer_names = names
            offer(self.image, self._image_choices())
            kind = Labels if self.session.are_volumes else Shapes
            offer(self.paths, layer_choices(self.work.viewer, kind, f"no {kind.__name__}"))
            offer(self.points, layer_choices(self.work.viewer, Points, "no Points"))
        project, problems = self.session.project, self.work.importing.problems
        text = "\n".join(problems[:MOST_PROBLEMS] + ["…"] * (len(problems) > MOST_PROBLEMS))
        folder = project and project.images.folder
        self.problems.setText(text.replace(f"{folder}{os.sep}", "") if folder else text)
        self.problems.setVisible(bool(problems))
        self.stacks.visible = project is not None and project.images.has_stacks
        if project is None:
            return
        self.table.follow(
            (project, project.revision),
            lambda: [(key, project.label(key), project.status(key)) for key in project.keys],
            self.session.wanted,
        )
        missing = len(project.having("edited", "accepted", missing=True))
        kept = f" The work on {missing} missing images is kept." if missing else ""
        place = "with the images" if project.file.parent == project.images.folder else "in your user folder"
        self.summary.setText(f"Your work on {project.images.title} is saved {place}.{kept}")
        self.summary.setToolTip(tooltip(str(project.file)))

    def _file_buttons(self) -> list[Any]:
        work = self.work
        tip = "TPS, ImageJ ROI, GeoJSON, DeepLabCut, CSV, Excel and more. Your own work is never replaced."
        return [
            row(
                self.button(
                    "Import file…", tip, lambda: self.with_file("Import", "*", work.importing.from_files)
                ),
                self.button(
                    "Import folder…", tip, lambda: self.with_folder("Import", work.importing.from_files)
                ),
                self.button(
                    "Import masks…",
                    "A folder of binary or label images, named like the images.",
                    lambda: self.with_folder(
                        "Import masks", lambda masks: work.importing.from_files(masks=masks)
                    ),
                ),
            ),
            self.option(
                "In tables, y points up",
                "Tick this and import the table again if its points came in upside down.",
                work.importing,
                "y_up",
            ),
            self.button(
                "Save a copy of the project…",
                "The project saves itself. A copy of the same name opens when it lies with the images.",
                lambda: self.with_new_file(
                    "Save a copy",
                    self.session.need_project().images.project_file,
                    self.session.need_project().save_copy,
                ),
            ),
        ]

    def _image_choices(self) -> list[tuple[str, Any]]:
        choices = layer_choices(self.work.viewer, Image)
        every = tuple(layer for _, (layer,) in choices)
        if not choices:
            return [("no image layer", False)]
        return choices + (
            [("all image layers", every), ("all, as channels of one", (every,))] if len(every) > 1 else []
        )

    def _open_sample(self) -> None:
        self.work.open_sample(self.sample.value)

    def _use_layer(self) -> None:
        chosen: Any = self.image.value or ()
        as_channels = bool(chosen) and isinstance(chosen[0], tuple)
        self.work.open_layers(chosen[0] if as_channels else chosen, as_channels)

    def _take(self) -> None:
        self.work.import_layers([*(self.paths.value or ()), *(self.points.value or ())], self.separate.value)
