"""Step 2 for volumes: paint, place landmarks and correct."""

from magicgui.widgets import SpinBox
from qtpy.QtWidgets import QLabel

from napari_aam.engine.volume.volume_shape import MOST_LABEL
from napari_aam.viewer.widgets.folds.landmarks_fold import LandmarksFold
from napari_aam.viewer.widgets.panel import Fold, Panel, row, tooltip


class VolumeAnnotateStep(Panel):
    def build(self) -> None:
        volumes, editing = self.work.volumes, self.work.editing
        label = SpinBox(
            min=1, max=MOST_LABEL, tooltip=tooltip("The label to paint: one number for each part.")
        )
        self.label = self.on_change(
            label,
            lambda value: setattr(volumes.painting, "label", value),
            lambda: max(volumes.painting.label, 1),
        )
        self.other_version = self.button(
            "Take the other window's version",
            "Two windows changed this volume at once. Both versions were kept.",
            editing.take_other_version,
        )
        self.add(
            row(
                self.tool(
                    "Paint", "Paint on the slice. The brush's size is in napari's layer controls.", "paint"
                ),
                self.tool("Erase", "Take paint away.", "erase"),
                QLabel("Label"),
                self.label,
                shares=(2, 2, 0, 2),
            ),
            row(
                self.button(
                    "Fill between slices",
                    "Paint every few slices, and have the rest filled in.",
                    volumes.editing.fill,
                ),
                self.tool(
                    "Landmarks", "Click points on the slices, in the same order in every volume.", "place"
                ),
                self.button(
                    "Clear", "Remove everything from this volume. Undo brings it back.", editing.clear
                ),
            ),
            self.option(
                "Others follow",
                "Dragging a landmark of a proposal re-fits all but the pinned (red) points.",
                volumes.dragging,
                "others_follow",
            ),
            self.other_version,
        )
        self.landmarks = self.add_fold("List of landmarks", LandmarksFold)
        self.add(
            Fold(
                "Objects and outlines",
                self.toggle(
                    "Each label is an object of its own",
                    "For many of a kind, such as nuclei. Otherwise the labels are the parts of one object.",
                    lambda: bool(self.session.project and self.session.project.all_objects),
                    volumes.editing.set_separate,
                ),
                row(
                    self.button(
                        "Delete object",
                        "Remove the object that you last clicked.",
                        volumes.editing.remove_object,
                    ),
                    self.button(
                        "None here", "Accept that this volume has no object.", lambda: editing.accept(True)
                    ),
                ),
                self.button(
                    "Take the planes' outlines",
                    "Make labels of the outlines that are accepted on this stack's planes.",
                    volumes.editing.take_outlines,
                ),
            )
        )
        self.box.addStretch()

    def refresh(self) -> None:
        super().refresh()
        self.other_version.visible = self.work.editing.has_other_version
