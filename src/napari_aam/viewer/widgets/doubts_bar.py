"""Why the selected object needs review, and its other placement."""

from napari_aam.viewer.layers.annotation_style import STATUS_COLOURS, doubtful_points
from napari_aam.viewer.widgets.panel import Panel, text_label


class DoubtsBar(Panel):
    def build(self) -> None:
        self.box.setContentsMargins(0, 0, 0, 0)
        self.reasons = text_label()
        self.reasons.setStyleSheet(f"border-left: 3px solid {STATUS_COLOURS['proposed']}; padding-left: 4px")
        self.other = self.button(
            "Take the other placement (O)",
            "It is drawn in dashes. Undo, or a second click, brings this one back.",
            self.work.searching.use_alternative,
        )
        self.add(self.reasons, self.other)

    def refresh(self) -> None:
        entry, editing = self.session.any_entry, self.work.editing
        is_open = entry.status in ("proposed", "edited") and editing.active < len(entry.specimens)
        lines = list(entry.specimens[editing.active].reasons) if is_open else []
        if doubtful_points(editing, editing.specimen):
            lines.append("Check the ringed points.")
        self.reasons.setText(" ".join(lines))
        self.reasons.setVisible(bool(lines))
        self.other.visible = is_offered = self.work.searching.alternative is not None
        self.setVisible(bool(lines) or is_offered)
