"""The rater's name, merging a colleague's work, settling conflicts, and comparing raters."""

from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from psygnal import Signal

from napari_aam.engine.errors import AamError
from napari_aam.io.files import FileName, write_atomically
from napari_aam.io.places import spare_root
from napari_aam.project import colleagues
from napari_aam.project.colleagues import Merge
from napari_aam.project.ratings import Rating
from napari_aam.viewer.controllers.session import Session

if TYPE_CHECKING:
    from napari_aam.measure.agreement_report import Agreement


class Teamwork:
    """`merged` and `report` are the outcomes of the last merge and the last comparison."""

    shown_changed = Signal()

    def __init__(self, session: Session) -> None:
        self.session = session
        self.merged: Merge | None = None
        self.report: Agreement | None = None
        self._shows_all = False
        self._merging, self._saving = session.job("Merging"), session.job("Saving")
        self._comparing = session.job("Comparing", needs_engine=True)
        # The name is kept with the user, since a project that is copied to a colleague must not carry it.
        self._name_file, self.rater = spare_root().with_name("rater.txt"), ""
        with suppress(OSError, ValueError):
            self.rater = self._name_file.read_text("utf-8")
        session.opened.connect(self._on_open, priority=1)

    def set_rater(self, name: str) -> None:
        self.rater = " ".join(name.split())
        if self.session.project:
            self.session.project.rater = self.rater
        write_atomically(self._name_file, self.rater.encode(errors="replace"))

    def show_all_versions(self, shown: bool) -> None:
        """Draw other raters' shapes on every image, and not only where a conflict is open."""
        self._shows_all = shown
        self.shown_changed.emit()

    @property
    def shows_all_versions(self) -> bool:
        return self._shows_all

    @property
    def versions(self) -> dict[str, Rating]:
        """By rater, the other versions of the image on show."""
        project, plane = self.session.project, self.session.plane
        if not (project and plane and plane.pixels is not None and project.ratings.names):
            return {}
        return colleagues.other_versions(project, plane.key)

    def merge(self, other: FileName, rater: str = "") -> None:
        project = self.session.need_project()
        self.session.leaving.emit()
        self._merging.start(partial(colleagues.merge, project, other, rater), self._take_merge)

    def choose(self, rater: str | None = None) -> None:
        """Settle the image on show, and open the next conflict."""
        project, (key, _) = self.session.need_project(), self.session.need_image()
        if not self.versions:
            raise AamError("Nobody else has another version of this image.")
        colleagues.settle(project, {key: rater})
        if waiting := project.ratings.conflicts():
            self.session.go_to(next(iter(waiting)))

    def compare(self, first: Any = None, second: Any = None) -> None:
        from napari_aam.project.comparing import compare

        project, self.report = self.session.need_project(), None
        self._comparing.start(
            lambda progress: compare(project, first, second, progress=progress), self._take_report
        )

    def need_report(self) -> "Agreement":
        if self.report is None:
            raise AamError("Compare two raters first.")
        return self.report

    def save_report(self, folder: FileName) -> None:
        from napari_aam.project.comparing import save_agreement

        report = self.need_report()
        self._saving.start(
            lambda _: save_agreement(report, folder),
            lambda files: self.session.say(f"Saved {', '.join(file.name for file in files)} in {folder}."),
        )

    def _on_open(self) -> None:
        self.merged = self.report = None
        self.session.need_project().rater = self.rater

    def _take_merge(self, merged: Merge) -> None:
        self.merged = merged
        if merged.conflicts:
            self.session.go_to(merged.conflicts[0])
        self.session.say(
            f"{merged}{' Some were left out: see Colleagues in Review.' * bool(merged.problems)}"
        )

    def _take_report(self, report: "Agreement") -> None:
        self.report = report
