import gc
import getpass
import os
import runpy
import sys
import tempfile
from pathlib import Path

import pytest

# napari reads these on import. With them, it leaves the user's own settings and caches alone.
os.environ["NAPARI_CONFIG"] = ""
for name in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "IPYTHONDIR"):
    os.environ[name] = str(Path(tempfile.gettempdir()) / f"napari-aam-tests-{getpass.getuser()}")


@pytest.fixture(scope="session")
def window(request):
    """One real window for all tests, since each takes seconds to open."""
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        pytest.fail("The viewer's tests need a screen. Run them with scripts/test.sh or under xvfb-run.")
    request.getfixturevalue("qapp")
    import napari

    viewer = napari.Viewer()
    yield viewer
    viewer.close()


@pytest.fixture
def viewer(window, qtbot):
    """The window, emptied after the test. `qtbot` fails the test if a Qt callback raises."""
    from napari.utils.notifications import notification_manager

    notification_manager.records.clear()
    gc.collect()
    gc.freeze()  # napari collects garbage for every layer that is removed
    yield window
    for widget in list(window.window.dock_widgets.values()):
        window.window.remove_dock_widget(getattr(widget, "native", widget))
        widget.session.jobs.wait()
    window.layers.clear()
    window.theme = "dark"
    assert not [record for record in notification_manager.records if hasattr(record, "exception")]


@pytest.fixture(scope="session")
def new_hands():
    return runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "hands.py"))["Hands"]


@pytest.fixture
def hands(viewer, new_hands, monkeypatch):
    monkeypatch.setattr("napari_aam.viewer.controllers.replay.SHOW_MS", 0)
    monkeypatch.setattr("napari_aam.viewer.controllers.replay.FRAME_MS", 10)
    return new_hands(viewer)


@pytest.fixture(scope="session")
def examples():
    """The built-in samples by name, each made once."""
    from functools import cache

    from napari_aam.samples import sample

    return cache(sample)


@pytest.fixture
def sample_folder(tmp_path, examples):
    def write(name, count=6, annotated=4):
        from napari_aam.viewer.sample_data import write_examples

        return write_examples(examples(name)[:count], tmp_path / name, annotated)

    return write


@pytest.fixture
def answer(monkeypatch):
    """Makes every file dialog answer with this path."""
    from qtpy.QtWidgets import QFileDialog

    def choose(path):
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(path))
        for name in ("getOpenFileName", "getSaveFileName"):
            monkeypatch.setattr(QFileDialog, name, lambda *_: (str(path), ""))

    return choose
