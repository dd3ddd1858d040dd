"""Which channels the search uses. All of them are measured."""

from magicgui.widgets import CheckBox

from napari_aam.viewer.widgets.panel import Panel, show_value, text_label


class ChannelsFold(Panel):
    def build(self) -> None:
        self.boxes: list[CheckBox] = []
        self.remark = text_label()
        self.add(self.remark)

    def refresh(self) -> None:
        super().refresh()
        project, plane = self.session.project, self.session.plane
        chosen = (project and project.train_settings.channels) or ()
        count = plane.info.channels if plane else 1
        count = max(count if count > 1 else 0, max(chosen, default=-1) + 1)
        while len(self.boxes) < count:
            self.boxes.append(self.on_change(CheckBox(), lambda _: self._choose()))
            self.add(self.boxes[-1])
        for channel, box in enumerate(self.boxes):
            box.native.setVisible(channel < count)
            name = plane.info.channel_name(channel) if plane else f"channel {channel + 1}"
            box.text = f"Search {name}".replace("&", "&&")
            show_value(box, channel in chosen)
        if not count:
            self.remark.setText("This image has only one channel.")
        elif chosen:
            self.remark.setText("Only the ticked channels are searched. All are measured.")
        else:
            self.remark.setText("With none ticked, it learns which show the object. All are measured.")

    def _choose(self) -> None:
        project = self.session.need_project()
        chosen = tuple(channel for channel, box in enumerate(self.boxes) if box.value)
        project.train_settings = project.train_settings.updated(channels=chosen or None)
