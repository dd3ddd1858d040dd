"""Random sequences of edits and mishaps, against a plain dictionary of what the user should see."""

import errno
import os
import shutil
import tempfile
from pathlib import Path
from unittest import mock

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from napari_aam.project.document import Project
from napari_aam.project.entry import Entry, Key, Specimen

KEYS = st.sampled_from([Key(f"img{number}.png") for number in (1, 2, 3)])
EMPTY = ("empty", None)
USERS = ("edited", "accepted")


class Lab(RuleBasedStateMachine):
    """Each shape is told apart by its shift, so the expected state is {key: (status, shift)}."""

    def __init__(self, make_folder, egg, root):
        super().__init__()
        self.root = Path(tempfile.mkdtemp(dir=root))
        os.environ["NAPARI_AAM_HOME"] = str(self.root / "home")
        self.folder = make_folder(self.root / "images", 6)
        self.egg, self.shift, self.expected = egg, 0, {}
        self.disk, self.read_only = None, False
        self.reopen()

    def teardown(self):
        self.free_the_disk()
        self.folder.chmod(0o755)
        shutil.rmtree(self.root)

    def fresh(self):
        self.shift += 1
        return self.egg(self.shift)

    def is_shown(self, key):
        return (self.folder / key.image).exists()

    def state(self, key):
        return self.expected.get(key, EMPTY)

    def expect(self, key, state):
        if state != self.state(key):
            self.done.append((key, self.state(key), state))
            self.undone.clear()
        self.expected[key] = state

    def reopen(self):
        self.project, self.done, self.undone = Project(self.folder, patience=60), [], []

    @rule(key=KEYS)
    def edit(self, key):
        if self.is_shown(key):
            self.project.edit(key, [self.fresh()])
            self.expect(key, ("edited", self.shift))

    @rule(key=KEYS)
    def accept(self, key):
        if self.state(key) != EMPTY:
            self.project.accept(key)
            self.expect(key, ("accepted", self.state(key)[1]))

    @rule(key=KEYS)
    def clear(self, key):
        if self.is_shown(key):
            self.project.edit(key, [])
            self.expect(key, EMPTY)

    @rule(key=KEYS)
    def propose(self, key):
        self.project.propose({key: Entry("proposed", (Specimen(self.fresh()),))})
        if self.state(key)[0] not in USERS:
            self.expected[key] = ("proposed", self.shift)

    def step(self, source, target):
        key, before, after = source.pop()
        if key and (self.state(key) == after or self.state(key)[0] not in USERS):
            target.append((key, self.state(key), before))
            self.expected[key] = before
        else:
            target.append((None, None, None))

    @precondition(lambda self: self.done)
    @rule()
    def undo(self):
        self.project.undo()
        self.step(self.done, self.undone)

    @precondition(lambda self: self.undone)
    @rule()
    def redo(self):
        self.project.redo()
        self.step(self.undone, self.done)

    @precondition(lambda self: not self.disk)
    @rule()
    def be_killed(self):
        """The project gets no chance to tidy up."""
        self.reopen()

    @precondition(lambda self: not self.disk)
    @rule()
    def move_the_folder(self):
        self.shift += 1
        self.folder.chmod(0o755)
        self.folder = self.folder.rename(self.root / f"moved{self.shift}")
        self.folder.chmod(0o555 if self.read_only else 0o755)
        self.reopen()

    @precondition(lambda self: os.name != "nt")  # where a folder's mode does not protect it
    @rule()
    def toggle_read_only(self):
        self.read_only = not self.read_only
        self.folder.chmod(0o555 if self.read_only else 0o755)

    @precondition(lambda self: not self.disk and not self.read_only)
    @rule(key=KEYS)
    def add_or_remove_an_image(self, key):
        here, away = self.folder / key.image, self.root / key.image
        here.rename(away) if here.exists() else away.rename(here)
        (self.folder / f"img0_{self.shift}.png").write_bytes(b"sorts first")
        self.reopen()

    @precondition(lambda self: not self.disk)
    @rule()
    def fill_the_disk(self):
        self.disk = mock.patch("os.fsync", side_effect=OSError(errno.ENOSPC, "No space left on device"))
        self.disk.start()

    @rule()
    def free_the_disk(self):
        if self.disk:
            self.disk.stop()
            self.disk = None
            self.project.synchronize()
            assert self.project.is_saved
            assert not self.project.save_problem

    @precondition(lambda self: not self.disk)
    @rule(key=KEYS)
    def edit_in_a_second_window(self, key):
        if self.is_shown(key):
            Project(self.folder).edit(key, [self.fresh()])
            self.expected[key] = ("edited", self.shift)
            self.project.synchronize()

    @invariant()
    def shows_what_the_user_did(self):
        for project in [self.project] + ([] if self.disk else [Project(self.folder)]):
            for key, (status, shift) in self.expected.items():
                assert project.status(key) == status
                if shift:
                    assert (project[key].shapes[0].points == self.egg(shift).points).all()

    @invariant()
    def says_when_it_is_not_saved(self):
        assert self.project.is_saved or "No space left" in self.project.save_problem


def test_no_sequence_of_edits_and_mishaps_loses_or_shifts_an_annotation(make_folder, egg, tmp_path):

    run_state_machine_as_test(
        lambda: Lab(make_folder, egg, tmp_path), settings=settings(max_examples=60, stateful_step_count=30)
    )
