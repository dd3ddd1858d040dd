"""The dock from a script, and the manual's examples."""

import re
from pathlib import Path

from qtpy.QtWidgets import QAbstractButton, QComboBox

from napari_aam.viewer.widgets.dock import dock_of

MANUAL = (Path(__file__).parents[2] / "docs" / "scripting.md").read_text("utf-8")


def test_the_manuals_examples_run_and_the_widgets_follow_them(hands, viewer, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL):
        exec(block, names)
    assert names["dock"] is dock_of(viewer).handle is hands.handle
    assert (tmp_path / "reviewed" / "ring05.geojson").exists()
    assert [layer.name for layer in names["layers"]] == ["fit image", "fit texture", "fit candidates", "fit"]

    hands.handle.project.synchronize()
    for title, field, value in (("Train", "variance", 0.9), ("Search", "norm", "lorentzian")):
        hands.dock.show_step(title)
        hands.settle()
        assert hands.dock.steps[title].settings.fields[field].value == value
    assert hands.dock.position.text().startswith("5 of 5 accepted")
    assert repr(hands.handle).startswith(
        "Handle(project=Project('scans', 5 accepted), key='ring05.png', model=Model("
    )


def test_every_button_that_the_manual_names_is_in_the_dock(hands):
    buttons = {button.text().lstrip("▸▾ ") for button in hands.dock.findChildren(QAbstractButton)}
    buttons |= {box.itemText(at) for box in hands.dock.findChildren(QComboBox) for at in range(box.count())}
    for page in ("tutorial", "annotating", "landmarks", "series"):
        text = (Path(__file__).parents[2] / "docs" / f"{page}.md").read_text("utf-8")
        names = {name for name in re.findall(r"\*\*(.+?)\*\*", text) if "▸" not in name}
        assert names - buttons == set(), page
