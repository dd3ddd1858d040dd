"""Synthetic images with their true landmarks, after the paper's three cases."""

from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, overload

from napari_aam.engine.errors import AamError

if TYPE_CHECKING:
    from napari_aam.engine.example import Example
    from napari_aam.engine.volume.volume_example import VolumeExample

SAMPLES = {
    "bone": "Bone among look-alikes (synthetic)",
    "chop": "Chop with a varied inside (synthetic)",
    "ring": "Heart wall with a hole (synthetic)",
}
VOLUME_SAMPLES = {"kidney": "Kidney with a core, in 3D (synthetic)"}


@overload
def sample(name: Literal["kidney"], count: int = 12, seed: int = 0) -> "list[VolumeExample]": ...  # type: ignore[overload-overlap]
@overload
def sample(name: str = "bone", count: int = 12, seed: int = 0) -> "list[Example]": ...
def sample(name: str = "bone", count: int = 12, seed: int = 0) -> list[Any]:
    """Make synthetic images with their true shapes, for trying things out.

    Parameters
    ----------
    name : {"bone", "chop", "ring", "kidney"}
        A bone among look-alikes, a chop with a varied inside, or a heart wall with a hole. The kidneys
        are volumes, with two labels and five landmarks.
    count : int
        The number of examples.
    seed : int
        Another seed gives other examples. Each depends only on its number and the seed.

    Returns
    -------
    list of Example, or of VolumeExample
        Named "bone01", "bone02" and so on.

    Examples
    --------
    >>> [example.name for example in aam.sample("ring", 2)]
    ['ring01', 'ring02']
    """
    # Imported here, so that the command line can list the samples quickly.
    import numpy as np

    from napari_aam.engine.example import Example
    from napari_aam.engine.volume.volume_example import VolumeExample

    if name not in SAMPLES | VOLUME_SAMPLES:
        raise AamError(
            f"There is no sample {name!r}. The samples are: {', '.join(SAMPLES | VOLUME_SAMPLES)}."
        )
    draw = import_module(f"{__name__}.{name}").draw
    kind = VolumeExample if name in VOLUME_SAMPLES else Example
    return [
        kind(f"{name}{index + 1:02}", *draw(np.random.default_rng([seed, index]))) for index in range(count)
    ]
