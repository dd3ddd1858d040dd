"""Synthetic images with their true landmarks, after the paper's three cases."""

from importlib import import_module
from typing import TYPE_CHECKING

from napari_aam.engine.errors import AamError

if TYPE_CHECKING:
    from napari_aam.engine.example import Example

SAMPLES = {
    "bone": "Bone among look-alikes (synthetic)",
    "chop": "Chop with a varied inside (synthetic)",
    "ring": "Heart wall with a hole (synthetic)",
}


def sample(name: str = "bone", count: int = 12, seed: int = 0) -> "list[Example]":
    """Make synthetic images with their true shapes, for trying things out.

    Parameters
    ----------
    name : {"bone", "chop", "ring"}
        A bone among look-alikes, a chop with a varied inside, or a heart wall with a hole.
    count : int
        The number of examples.
    seed : int
        Another seed gives other examples. Each depends only on its number and the seed.

    Returns
    -------
    list of Example
        Named "bone01", "bone02" and so on.

    Examples
    --------
    >>> [example.name for example in aam.sample("ring", 2)]
    ['ring01', 'ring02']
    """
    # Imported here, so that the command line can list the samples quickly.
    import numpy as np

    from napari_aam.engine.example import Example

    if name not in SAMPLES:
        raise AamError(f"There is no sample {name!r}. The samples are: {', '.join(SAMPLES)}.")
    draw = import_module(f"{__name__}.{name}").draw
    return [
        Example(f"{name}{index + 1:02}", *draw(np.random.default_rng([seed, index])))
        for index in range(count)
    ]
