"""Starts napari with the dock, for the command line. Both functions return when the window closes."""

import gc

import napari

from napari_aam.engine.settings import TrainSettings
from napari_aam.io.files import FileName
from napari_aam.viewer.widgets.dock import Dock, dock_of

ROOMY = 1300  # screen pixels. In a narrower window, the docks leave little of the image


def open_folder(folder: FileName) -> None:
    dock = _new_window()
    dock.session.attempt(dock.work.open_folder, folder)
    napari.run()


def run_demo(sample: str = "bone") -> None:
    start_demo(_new_window(), sample)
    napari.run()


def _new_window() -> Dock:
    dock = dock_of(napari.Viewer())
    if (window := dock.window()) and window.width() < ROOMY:
        window.showMaximized()
    gc.freeze()  # or every full collection, and so every removed layer, would go through all of napari
    return dock


def start_demo(dock: Dock, sample: str = "bone") -> None:
    """Open a sample, which trains by itself, then search an image that the model has not seen."""
    session = dock.session

    def search() -> None:
        if session.model is not None and session.project and not dock.work.training.job.is_running:
            session.model_changed.disconnect(search)
            dock.show_step("Search")
            session.attempt(dock.work.searching.search)

    def use_edges() -> None:
        """So that the demo waits for no download."""
        session.opened.disconnect(use_edges)
        session.need_project().train_settings = TrainSettings(features="edges")

    session.opened.connect(use_edges, priority=5)
    session.model_changed.connect(search, priority=-1)
    dock.work.open_sample(sample)
