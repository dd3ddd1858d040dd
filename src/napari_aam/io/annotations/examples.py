"""Training examples from a folder of images and their annotations or masks."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal, overload

from napari_aam.engine.errors import AamError
from napari_aam.engine.example import Example
from napari_aam.engine.origin import Bulk
from napari_aam.engine.progress import Progress, silent
from napari_aam.engine.volume.volume_example import VolumeExample
from napari_aam.io.annotations.consistency import make_consistent
from napari_aam.io.annotations.image_index import distinct_names
from napari_aam.io.annotations.origins import left_out_message
from napari_aam.io.annotations.pairing import pair_annotations
from napari_aam.io.annotations.pairs import Pair
from napari_aam.io.annotations.volumes.volume_examples import accepted_examples
from napari_aam.io.annotations.volumes.volume_pairing import has_3d_landmarks, pair_volumes
from napari_aam.io.files import FileName, report, summary


@overload
def read_examples(
    folder: FileName, masks: FileName | None = None, *, volumes: Literal[True], **options: Any
) -> list[VolumeExample]: ...
@overload
def read_examples(folder: FileName, masks: FileName | None = None, **options: Any) -> list[Example]: ...
def read_examples(  # type: ignore[misc]  # the overloads abbreviate its options
    folder: FileName,
    masks: FileName | None = None,
    *,
    annotations: FileName | None = None,
    format: str | None = None,
    y_up: bool = False,
    accept: Bulk | None = None,
    volumes: bool = False,
    separate: bool = False,
    on_problem: Callable[[str], None] | None = None,
    progress: Progress = silent,
) -> list[Any]:
    """Read a folder of annotated images as training examples.

    Only a person's work is read. Results of a search are left out, unless somebody corrected them.

    Parameters
    ----------
    folder : str or path
        The folder of images, or one annotation file beside them. Subfolders are searched too.
    masks : str or path, optional
        A folder of binary or label images, to use instead of annotation files.
    annotations : str or path, optional
        Use only this file, this folder, or the files that match a pattern such as ``"*_left.txt"``.
    format : str, optional
        Use only files of this format, such as "tps".
    y_up : bool
        Whether y counts from the image's bottom, as in tables made from tpsDig or by ml-morph. It applies
        to tables, workbooks, plain text and .pts files, which cannot say so themselves.
    accept : {"unflagged", "proposed", "all"}, optional
        Also take, without a look, the results that are not flagged, all results, or even shapes that
        are unfinished or whose image has changed.
    volumes : bool
        Take each stack as one volume, and its mask as a label volume. Files of 3D landmarks imply it.
    separate : bool
        In a label volume, take each connected piece as an object of its own, such as a nucleus.
    on_problem : callable, optional
        Takes the message about each specimen that is left out, such as one without an image.
        By default these are warnings.
    progress : callable, optional
        Called with the steps done, their total and a description.

    Returns
    -------
    list of Example, or list of VolumeExample
        One for each specimen, in the natural order of the images' names. Freehand outlines are
        resampled so that their points correspond. Pixels are read when they are used.

    Examples
    --------
    >>> from PIL import Image
    >>> [ring] = aam.sample("ring", 1)
    >>> Image.fromarray(ring.image).save("ring1.png")
    >>> aam.write_shapes("ring1.asf", ring.shape, "ring1.png")
    >>> [example.name for example in aam.read_examples(".")]
    ['ring1']
    >>> examples = aam.read_examples("images", masks="masks")  # doctest: +SKIP
    """
    if volumes or (masks is None and has_3d_landmarks(folder, annotations)):
        found = pair_volumes(folder, masks, annotations, accept, separate, progress)
        examples = accepted_examples(found, folder)
        report(found.problems, on_problem)
        return examples
    pairing = pair_annotations(
        folder, masks, annotations=annotations, format=format, y_up=y_up, accept=accept, progress=progress
    )
    if pairing.errors:
        raise AamError(summary(pairing.errors))
    pairs = [replace(pair, records=pair.accepted) for pair in pairing.pairs if pair.accepted]
    origins = [record.origin for pair in pairing.pairs for record in pair.records] + pairing.left_out
    if unaccepted := [origin for origin in origins if not origin.trains]:
        pairing.problems.append(f"{folder}: {left_out_message(unaccepted)}")
        if not pairs:
            raise AamError(pairing.problems[-1])
    if not pairs:
        causes = pairing.problems + pairing.unrecognised
        advice = "Put each annotation or mask with its image, under the same name."
        raise AamError(summary([f"{folder}: no annotated image was found. {advice}", *causes]))
    report(pairing.problems, on_problem)
    pairs = make_consistent(pairs)
    return [
        Example(f"{name} #{number}" if len(pair.records) > 1 else name, pair.read, shape)
        for pair, name in zip(pairs, _names(pairs), strict=True)
        for number, shape in enumerate(pair.shapes, 1)
    ]


def _names(pairs: Sequence[Pair]) -> list[str]:
    names = distinct_names([pair.image.path for pair in pairs])
    return [names[pair.image.path] + f" [{pair.plane}]" * (pair.image.planes > 1) for pair in pairs]
