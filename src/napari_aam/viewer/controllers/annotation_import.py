"""Takes annotations that were made elsewhere into the project, in the background."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from psygnal import Signal

from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.progress import Progress
from napari_aam.io.files import FileName, counted
from napari_aam.project import importing
from napari_aam.project.entry import Key
from napari_aam.viewer.controllers.session import Session


class AnnotationImport:
    """`problems` has a sentence for everything that the last import left out."""

    finished = Signal()

    def __init__(self, session: Session) -> None:
        self.session = session
        self.job = session.job("Importing")
        self.problems: list[str] = []
        session.opened.connect(self._on_open)

    @property
    def y_up(self) -> bool:
        """Whether tables count y from the image's bottom. The project remembers it."""
        return self.session.project is not None and importing.y_up(self.session.project)

    @y_up.setter
    def y_up(self, value: bool) -> None:
        self.session.need_project().remember("y_up", value)

    def from_files(self, annotations: FileName | None = None, masks: FileName | None = None) -> None:
        self._start(partial(importing.read_annotations, self.session.need_project(), annotations, masks))

    def from_shapes(self, shapes: Mapping[Key, Sequence[Shape]]) -> None:
        self._start(partial(importing.from_drawings, self.session.need_project(), shapes))

    def _on_open(self) -> None:
        project, self.problems = self.session.need_project(), []
        if project.images.folder:
            self._start(partial(importing.read_beside, project), asked=False)

    def _start(self, read: Callable[[Progress], importing.Import], asked: bool = True) -> None:
        self.job.start(read, partial(self._take_in, asked=asked))

    def _take_in(self, found: importing.Import, asked: bool) -> None:
        session, project = self.session, self.session.need_project()
        taken, self.problems = importing.take_in(project, found, asked), found.problems
        if not asked and session.wanted in taken and (waiting := project.first_waiting()):
            session.go_to(waiting)
        kept = len(found.entries) - len(taken)
        if asked or ((taken or found.problems) and not session.error):
            session.say(
                f"Took in the annotations of {counted(len(taken), 'image')}."
                + (f" {kept} kept your own work." if kept else "")
                + (" Some were left out: see the Images step." if found.problems else "")
            )
        self.finished.emit()
