"""How well the window answers: stalls of the event loop, drags, large projects, and the first start.

Needs a screen (on a server: xvfb-run). Each figure is the median of several goes. A stall is the longest
gap between the ticks of a 1 ms timer. A bare update assigns the same data to the same layers, and paints.
"""

import gc
import json
import os
import runpy
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
from common import seconds

os.environ["NAPARI_CONFIG"] = ""  # the user's own settings are neither read nor written

GOES, FEW, MANY, ACCEPTED = 5, 50, 5000, 8
Hands = runpy.run_path(str(Path(__file__).parents[1] / "scripts" / "hands.py"))["Hands"]


def longest_stall(hands, action):
    from napari_aam.viewer.controllers.jobs import timer

    hands.settle()
    ticks = [time.perf_counter()]
    clock = timer(lambda: ticks.append(time.perf_counter()), 1, repeats=True)
    clock.start()
    action()
    hands.settle()
    clock.stop()
    return float(np.diff([*ticks, time.perf_counter()]).max())


def snapshot(viewer):
    """What each layer shows, for a bare update to assign again."""
    names = {"Image": ("data", "translate"), "Vectors": ("data", "edge_color"), "Points": ("data",)}
    return {
        (layer, name): np.array(getattr(layer, name))
        for layer in viewer.layers
        for name in names.get(type(layer).__name__, ())
    }


def changes_between(frames):
    return [
        {place: value for place, value in new.items() if not np.array_equal(old.get(place), value)}
        for old, new in zip(frames[-1:] + frames, frames, strict=False)
    ]


def bare_update(hands, change):
    from qtpy.QtWidgets import QApplication

    with hands.work.canvas.writing():  # or the dock would take it for the user's edit
        for (layer, name), value in change.items():
            if len(value) or name == "data":
                setattr(layer, name, value)
    QApplication.processEvents()


def longest_bare_update(hands, frames):
    changes = changes_between(frames)
    return median(max(seconds(lambda c=c: bare_update(hands, c)) for c in changes) for _ in range(GOES))


def training_and_search(hands):
    hands.press("Search")
    frames, replay = [], hands.work.replay
    for position in np.linspace(0, len(replay.last.steps), 16).astype(int):
        replay.scrub(position)
        hands.settle()
        frames.append(snapshot(hands.viewer))
    bare = longest_bare_update(hands, frames)
    for step, title in (("Search", "a search"), ("Train", "training")):
        hands.press(step)
        stall = median(longest_stall(hands, lambda s=step: hands.press(s, False)) for _ in range(GOES))
        yield f"Longest stall during {title}, against a bare update", stall, bare, "at most 2"


def dragging(hands):
    from qtpy.QtTest import QTest
    from qtpy.QtWidgets import QApplication

    hands.dock.show_step("Annotate")
    hands.settle()
    start, frames, times = hands.handle.shapes[0].points[5], [], []

    def move(position):
        QTest.mouseMove(hands.canvas, hands.on_screen(position))
        QApplication.processEvents()

    with hands.holding(start):
        for position in start + np.linspace(2, 12, 8 * GOES)[:, None] * (1, 1):
            QTest.qWait(15)
            times.append(seconds(lambda p=position: move(p)))
            frames.append(snapshot(hands.viewer))
    changes = changes_between(frames)
    moves = [(taken, change) for taken, change in zip(times, changes, strict=True) if change]
    bare = median(seconds(lambda c=change: bare_update(hands, c)) for _, change in moves)
    hands.key("Z", "Control")
    yield "Drag to redraw, against a bare update", median(taken for taken, _ in moves), bare, "at most 2"


def write_project(folder, sample, count):
    """A project that has been run to its end: a few images accepted, and a proposal on every other."""
    from napari_aam.project.document import Project
    from napari_aam.project.entry import Entry, Key, Specimen

    folder.mkdir()
    files, entries = sorted(sample.glob("*.png")), {}
    shapes = [Project(sample)[file.name].shapes[0] for file in files[:ACCEPTED]]
    for number in range(count):
        shutil.copyfile(files[number % ACCEPTED], folder / f"scan{number}.png")
        specimen = Specimen(shapes[number % ACCEPTED], confidence=0.9)
        entries[Key(f"scan{number}.png")] = Entry(
            "accepted" if number < ACCEPTED else "proposed", (specimen,)
        )
    Project(folder).put(entries)
    return folder


def large_projects(hands, root, sample):
    session, opening, accepting = hands.work.session, {FEW: [], MANY: []}, {FEW: [], MANY: []}
    folders = {count: write_project(root / f"scans{count}", sample, count) for count in opening}

    def show_first(folder):
        hands.work.open_folder(folder)
        hands.wait_until(lambda: session.project.images.folder == folder.resolve() and session.plane)

    for _ in range(GOES):
        for count, folder in folders.items():
            hands.dock.show_step("Images")
            hands.settle()
            gc.collect()  # so that no go pays for the garbage of those before it
            opening[count].append(seconds(lambda f=folder: show_first(f)))
            hands.dock.show_step("Review")
            accepting[count].append(longest_stall(hands, hands.work.editing.accept))
    title = f"{MANY:,} images against {FEW}"
    yield f"Opening {title}", median(opening[MANY]), median(opening[FEW]), "at most 3"
    yield f"Longest stall on accepting, {title}", median(accepting[MANY]), median(accepting[FEW]), ""


def fresh_start():
    """In a process of its own: napari, the dock, then the demo."""
    start = time.perf_counter()
    import napari

    import napari_aam as aam

    viewer = napari.Viewer()
    times = {"napari": time.perf_counter() - start, "dock": seconds(lambda: aam.open_dock(viewer))}
    from napari_aam.viewer.launch import start_demo

    hands = Hands(viewer)
    times["demo"] = seconds(lambda: times.update(stall=longest_stall(hands, lambda: start_demo(hands.dock))))
    print(json.dumps(times))


def starts(root):
    def run():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(root / "kernels")}
        command = [sys.executable, __file__, "start"]
        return json.loads(subprocess.check_output(command, env=environment).splitlines()[-1])

    cold, warm = run(), run()
    yield "Opening the dock, against starting napari", warm["dock"], warm["napari"], ""
    yield "Longest stall of the demo, first start against later ones", cold["stall"], warm["stall"], "about 1"
    yield "The whole demo, first start against later ones", cold["demo"], warm["demo"], ""


def main(root):
    import napari

    import napari_aam as aam
    from napari_aam.viewer.sample_data import write_examples

    os.environ["NAPARI_AAM_HOME"] = str(root / "home")
    rows = list(starts(root))
    hands, sample = Hands(napari.Viewer()), write_examples(aam.sample("bone"), root / "bone", ACCEPTED)
    hands.handle.open(sample)
    rows = [*training_and_search(hands), *dragging(hands), *large_projects(hands, root, sample), *rows]
    hands.viewer.close()
    print("| Measure | This | Against | Ratio | Target |\n|---|---|---|---|---|")
    for title, this, against, target in rows:
        print(
            f"| {title} | {1000 * this:.0f} ms | {1000 * against:.0f} ms | {this / against:.2f} | {target} |"
        )


if __name__ == "__main__":
    if sys.argv[1:] == ["start"]:
        fresh_start()
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(scratch))
