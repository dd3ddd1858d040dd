"""What every kind of model offers for keeping it. This is the engine's only call into `io`."""

from abc import ABC, abstractmethod
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from napari_aam.engine.progress import Progress


class StoredModel(ABC):
    @property
    @abstractmethod
    def method(self) -> str:
        """The name under which the model file's schema lists this kind of model."""

    @property
    def is_deep(self) -> bool:
        """Whether its searches run the pretrained network."""
        return False

    def fetch_weights(self, progress: "Progress | None" = None) -> None:  # noqa: B027
        """Make sure that a deep model has the network's weights, which its first search would download.

        Parameters
        ----------
        progress : callable, optional
            Called with (done, total, activity). It may raise `Cancelled`.

        Examples
        --------
        >>> aam.train(aam.sample("ring", 2)).fetch_weights()
        """

    @cached_property
    def fingerprint(self) -> str:
        """A hash of everything that the model has learned, the same after saving and loading."""
        from napari_aam.io.model.file import fingerprint_of

        return fingerprint_of(self)

    def save(self, file: str | PathLike[str]) -> None:
        """Write the model to a file, which `load_model` opens.

        Parameters
        ----------
        file : str or path
            Usually named ``*.aam``. An older model of that name is replaced only once the new one is whole.

        Examples
        --------
        >>> aam.train(aam.sample("ring", 3)).save("ring.aam")
        """
        from napari_aam.io.model.file import save_model

        save_model(self, file)
