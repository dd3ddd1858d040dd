"""What `train` and `evaluate` learn from: a project's accepted shapes, annotation files or masks."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from napari_aam.cli.terminal import say, warn
from napari_aam.engine.correspondence.checks import check_shapes
from napari_aam.engine.errors import AamError
from napari_aam.engine.evaluation import Report, evaluate
from napari_aam.engine.example import Example
from napari_aam.engine.model import Model
from napari_aam.engine.origin import Bulk
from napari_aam.engine.progress import Progress
from napari_aam.engine.settings import SearchSettings, TrainSettings
from napari_aam.engine.training import train
from napari_aam.engine.volume.volume_example import VolumeExample
from napari_aam.io.annotations.examples import read_examples
from napari_aam.io.files import PROJECT_FILES, VOLUME_PROJECT_FILE
from napari_aam.project import learning
from napari_aam.project.document import Project
from napari_aam.project.volume_work import project_in


@dataclass(frozen=True)
class TrainingData:
    """A project's own settings are the defaults for its examples."""

    examples: list[Any]  # of Example or of VolumeExample
    project: Project | None = None
    from_masks: bool = False

    @property
    def train_settings(self) -> TrainSettings:
        return self.project.train_settings if self.project else TrainSettings()

    @property
    def search_settings(self) -> SearchSettings:
        return self.project.search_settings if self.project else SearchSettings()

    def train(self, changes: dict[str, Any], progress: Progress) -> Model:
        settings = self.train_settings.updated(**changes)
        if self.project:
            return learning.train_project(self.project, progress, settings)
        return train(self.examples, settings, progress=progress)

    def score(self, model: Any, search: SearchSettings, progress: Progress) -> Report:
        """How a finished model does on these examples. Free outlines first get the model's landmarks."""
        if (model.method == "volume") != isinstance(self.examples[0], VolumeExample):
            raise AamError("The model is for 2D images, but these annotations are of volumes.")
        return evaluate(model, self.examples, search, self.from_masks, progress)


def load(
    folder: Path,
    masks: Path | None,
    annotations: str | None,
    format: str | None,
    y_up: bool,
    accept: Bulk | None,
    volumes: bool,
    separate: bool,
    progress: Progress,
) -> TrainingData:
    """Read the examples and print what looks wrong with them."""
    volumes = volumes or folder.name == VOLUME_PROJECT_FILE
    folder = folder.parent if folder.name in PROJECT_FILES else folder
    if (
        folder.is_dir()
        and not (masks or annotations or format or y_up)
        and ((project := project_in(folder, volumes)).accepted() or project.having("held"))
    ):
        if accept:
            raise AamError(
                f"{folder} has a project. Accept its results with `napari-aam accept`, then train."
            )
        for key in project.having("held"):
            warn(f"{key} is left out: its image was replaced or turned. Accept it again in the dock.")
        say(f"Using the accepted shapes of {project.file}", aside=True)
        for _, problem in learning.problems(project):
            warn(problem)
        return TrainingData(learning.examples(project), project)
    examples = read_examples(
        folder,
        masks,
        annotations=annotations,
        format=format,
        y_up=y_up,
        accept=accept,
        volumes=volumes,
        separate=separate,
        on_problem=warn,
        progress=progress,
    )
    shapes = {example.name: example.shape for example in examples if isinstance(example, Example)}
    for problem in check_shapes(shapes) if shapes else ():
        warn(problem)
    return TrainingData(examples, from_masks=masks is not None)
