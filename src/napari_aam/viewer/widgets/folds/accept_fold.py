"""Accepting many results at once."""

from magicgui.widgets import ComboBox

from napari_aam.viewer.widgets.panel import Panel, row, tooltip

CHOICES = [("Results not flagged", "unflagged"), ("All results", "proposed"), ("Also edited and held", "all")]


class AcceptFold(Panel):
    def build(self) -> None:
        self.which = ComboBox(
            choices=CHOICES, tooltip=tooltip("A held shape's image was replaced or turned.")
        )
        tip = "They then count as your work, and train the model. Undo takes them all back."
        accept = self.button("Accept these", tip, lambda: self.work.reviewing.accept_all(self.which.value))
        self.add(row(self.which, accept))
