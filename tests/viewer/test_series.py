"""A series in the dock: tracking, correcting one frame, and napari's slider."""

import numpy as np
import pytest
import tifffile

import napari_aam as aam
from napari_aam.project.entry import Key


@pytest.fixture
def film(hands, examples, tmp_path):
    """A folder with one stack, on whose last two frames the ring is gone."""
    rings = examples("ring")
    frames = [np.roll(rings[4].image, 3 * step, axis=1) for step in range(4)]
    (folder := tmp_path / "film").mkdir()
    stack = np.stack(frames + [np.full_like(frames[0], 60)] * 2)
    tifffile.imwrite(folder / "film.tif", stack, imagej=True, metadata={"axes": "TYX"})
    project = hands.handle.open(folder)
    hands.handle.model = aam.train(rings[:4])
    return project


def test_a_stack_is_tracked_corrected_and_taken_back(hands, film, sample_folder):
    dock, keys = hands.handle, film.keys
    hands.press("Track stack")
    hands.press("Search")
    assert [len(film[key].shapes) for key in keys] == [1, 1, 1, 1, 0, 0]
    assert "not found on film.tif [4]" in hands.dock.status.message.text()
    assert dock.run_all().results == [], "no later search fills the frames without the object"
    dock.go_to(keys[5])
    assert dock.shapes == []

    dock.go_to(keys[1])
    before = np.array([film[key].shapes[0].points[5] for key in keys[:4]])
    hands.drag(before[1], before[1] + 6)
    after = np.array([film[key].shapes[0].points[5] for key in keys[:4]])
    dragged_to = before[1] + 6 + [(0, 3 * (frame - 1)) for frame in range(4)]  # the ring moves 3 a frame
    assert np.linalg.norm(before - dragged_to, axis=1).min() > 6
    assert np.linalg.norm(after - dragged_to, axis=1).max() < 3
    assert [film.status(key) for key in keys[:3]] == ["proposed", "edited", "proposed"]

    hands.key("Z", "Control")
    np.testing.assert_array_equal([film[key].shapes[0].points[5] for key in keys[:4]], before)
    hands.key("Z", "Control")
    assert (dock.key, film.counts()["empty"]) == (Key("film.tif", 1), 5)

    dock.open(sample_folder("ring", 2, annotated=0))
    assert not hands.work.searching.tracks


def test_a_folders_stack_has_napari_sliders_that_play(hands, viewer, tmp_path):
    stack = np.arange(12, dtype=np.uint8).reshape(4, 3, 1, 1) + np.zeros((60, 60), np.uint8)
    (folder := tmp_path / "film").mkdir()
    tifffile.imwrite(folder / "a.tif", stack, imagej=True, metadata={"axes": "TZYX"})
    tifffile.imwrite(folder / "b.tif", stack[0, 0])
    dock, seen = hands.handle, []
    project = dock.open(folder)
    assert (viewer.dims.nsteps[:2], viewer.dims.axis_labels[:2]) == ((4, 3), ("time", "slice"))
    viewer.dims.set_point((0, 1), (2, 1))
    hands.settle()
    assert (dock.key, dock.image[0, 0]) == (Key("a.tif", 7), 7)
    hands.key("N")
    assert viewer.dims.point[:2] == (2, 2)

    hands.work.session.shown.connect(lambda: seen.append(dock.key.plane))
    sliders = viewer.window._qt_viewer.dims
    sliders.play(0, fps=20)
    hands.wait_until(lambda: len(set(seen)) == 4)
    sliders.stop()
    hands.settle()
    assert sorted(set(seen)) == [2, 5, 8, 11]
    assert [key.plane for key in project.images.series(dock.key, hands.work.session.series_axis)] == [
        2,
        5,
        8,
        11,
    ]

    corners = [(10, 10), (10, 40), (40, 40), (40, 10)]
    drawn = viewer.add_shapes([[(time, 1, *at) for at in corners] for time in (0, 3)], shape_type="polygon")
    hands.work.training.automatic = False
    dock.import_layers(drawn)
    assert project.accepted() == [Key("a.tif", 1), Key("a.tif", 10)]
    viewer.layers.remove(drawn)
    dock.go_to("b.tif")
    assert viewer.dims.ndim == 2
