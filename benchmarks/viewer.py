"""How well the window answers: proposals, drags, stalls of the event loop, large projects, the first start.

Needs a screen (on a server: xvfb-run). Each figure is the median of several goes. A stall is the longest
gap between the ticks of a 1 ms timer. A bare update assigns the same data to the same layers, and paints.
A bare pass is one run of the network on a close view, with the same threads as the search.

    python benchmarks/viewer.py [accept] [drag] [stalls] [large] [starts]
"""

import copy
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

import napari_aam as aam

os.environ["NAPARI_CONFIG"] = ""  # the user's own settings are neither read nor written

GOES, FEW, MANY, ACCEPTED = 3, 50, 5000, 8
EXAMPLES, LOOK_SECONDS, BURST, NONSTOP = 20, 3, 3, 9  # for the time from Accept to the next proposal
MOVES = 30  # of the mouse in a drag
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
    names = {
        "Image": ("data", "translate"),
        "Vectors": ("data", "edge_color"),
        "Points": ("data",),
        "Surface": ("data",),
    }
    return {
        (layer, name): copy.deepcopy(getattr(layer, name))
        for layer in viewer.layers
        if layer.metadata.get("napari_aam_overlay") != "image"
        for name in names.get(type(layer).__name__, ())
    }


def changes_between(frames):
    def differ(old, new):
        return any(map(differ, old, new)) if isinstance(old, tuple) else not np.array_equal(old, new)

    return [
        {place: value for place, value in new.items() if differ(old.get(place), value)}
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


def open_bones(hands, folder, count=12, annotated=ACCEPTED):
    from napari_aam.viewer.sample_data import write_examples

    hands.handle.open(write_examples(aam.sample("bone", count), folder, annotated))
    hands.dock.show_step("Annotate")
    hands.settle()


def accepting(hands, root):
    from qtpy.QtCore import Qt
    from qtpy.QtTest import QTest

    from napari_aam.engine.image.network.runner import PATCH, network
    from napari_aam.engine.image.network.views import CLOSE_TOKENS

    def accept():
        before = hands.handle.key
        QTest.keyClick(hands.canvas, Qt.Key.Key_Y)
        hands.wait_until(lambda: hands.handle.key != before and hands.work.session.entry.status == "proposed")

    def after_a_look():
        end = time.monotonic() + LOOK_SECONDS
        hands.wait_until(lambda: time.monotonic() > end)
        return seconds(accept)

    presses = 2 * GOES + BURST + NONSTOP
    open_bones(hands, root / "accepting", EXAMPLES + presses + 4, EXAMPLES)
    picture = np.random.default_rng(0).integers(
        0, 256, (*[round(CLOSE_TOKENS**0.5) * PATCH] * 2, 3), np.uint8
    )
    one_pass = seconds(lambda: network().run(picture), 9)
    times = {f"after {LOOK_SECONDS} s on each image": median(after_a_look() for _ in range(2 * GOES))}
    hands.settle()
    times[f"the slowest of {BURST} presses in a row"] = max(seconds(accept) for _ in range(BURST))
    times["pressing on without any pause"] = median(seconds(accept) for _ in range(NONSTOP))
    hands.settle()
    if hands.handle.model.example_count != EXAMPLES + presses:
        raise SystemExit("Not every accepted example was learned.")
    for title, taken in times.items():
        yield f"Accept to the next proposal, {title}, against a bare pass", taken, one_pass, "at most 3"


def stalls(hands, root):
    open_bones(hands, root / "stalls")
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


def drag(hands, view, start):
    """From each move of the mouse until the other points have followed and all is painted."""
    from qtpy.QtCore import QPoint, Qt
    from qtpy.QtTest import QTest

    def move(place):
        QTest.mouseMove(hands.canvas, place)
        hands.settle()

    frames, times, left = [], [], Qt.MouseButton.LeftButton
    QTest.mousePress(hands.canvas, left, pos=start)
    for place in (start + QPoint(step, step) for step in range(3, 3 + MOVES)):
        QTest.qWait(15)
        times.append(seconds(lambda p=place: move(p)))
        frames.append(snapshot(hands.viewer))
    moves = [(taken, change) for taken, change in zip(times, changes_between(frames), strict=True) if change]
    if len(moves) < MOVES / 2:
        raise SystemExit(f"The drag {view} moved nothing.")
    bare = median(seconds(lambda c=change: bare_update(hands, c)) for _, change in moves)
    QTest.mouseRelease(hands.canvas, left, pos=place)
    hands.key("Z", "Control")
    return (
        f"Drag to redraw {view}, against a bare update",
        median(taken for taken, _ in moves),
        bare,
        "at most 2",
    )


def drags(hands, root):
    from napari_aam.viewer.sample_data import write_volumes

    open_bones(hands, root / "drags")
    yield drag(hands, "in 2D", hands.on_screen(hands.handle.shapes[0].points[5]))
    hands.handle.open(write_volumes(aam.sample("kidney", 3), root / "kidneys"))
    yield drag(hands, "on a volume's slice", hands.on_screen(hands.work.volumes.canvas.handles[1][-1]))
    hands.viewer.dims.ndisplay = 3
    hands.settle()
    yield drag(hands, "in the 3D view", hands.on_screen(hands.work.volumes.canvas.handles[1][-1]))
    hands.viewer.dims.ndisplay = 2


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
    Project(folder).put(entries, settings={"train": {"features": "edges"}})
    return folder


def large_projects(hands, root):
    open_bones(hands, sample := root / "large")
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

    viewer = napari.Viewer()
    times = {"napari": time.perf_counter() - start, "dock": seconds(lambda: aam.open_dock(viewer))}
    from napari_aam.viewer.launch import start_demo

    hands = Hands(viewer)
    times["demo"] = seconds(lambda: times.update(stall=longest_stall(hands, lambda: start_demo(hands.dock))))
    print(json.dumps(times))


def starts(_, root):
    def run():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(root / "kernels")}
        command = [sys.executable, __file__, "start"]
        return json.loads(subprocess.check_output(command, env=environment).splitlines()[-1])

    cold, warm = run(), run()
    yield "Opening the dock, against starting napari", warm["dock"], warm["napari"], ""
    yield "Longest stall of the demo, first start against later ones", cold["stall"], warm["stall"], "about 1"
    yield "The whole demo, first start against later ones", cold["demo"], warm["demo"], ""


PARTS = {"accept": accepting, "drag": drags, "stalls": stalls, "large": large_projects, "starts": starts}


def main(root, parts):
    import napari

    os.environ["NAPARI_AAM_HOME"] = str(root / "home")
    hands = Hands(napari.Viewer())
    rows = [row for part in parts for row in PARTS[part](hands, root)]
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
            main(Path(scratch), sys.argv[1:] or PARTS)
