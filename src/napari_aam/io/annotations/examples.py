"""Training examples from a folder of images and their annotations or masks."""

from collections.abc import Callable, Sequence

from napari_aam.engine.errors import AamError
from napari_aam.engine.example import Example
from napari_aam.engine.progress import Progress, silent
from napari_aam.io.annotations.agreement import corresponding
from napari_aam.io.annotations.image_index import distinct_names
from napari_aam.io.annotations.pairing import Pair, pair_annotations
from napari_aam.io.files import FileName, report, summary


def read_examples(
    folder: FileName,
    masks: FileName | None = None,
    *,
    annotations: FileName | None = None,
    format: str | None = None,
    on_problem: Callable[[str], None] | None = None,
    progress: Progress = silent,
) -> list[Example]:
    """One example for each annotated specimen, in natural order and ready to train. Pixels load on use.

    `folder` holds the images, or is one annotation file beside them. `masks` is a folder of binary or
    label images to use instead of annotations. `annotations` narrows the search to a file, a folder or
    a pattern such as "*_left.txt", and `format` to one format. Each record that is left out, such as
    one without an image, is reported to `on_problem`, or else as a warning.
    """
    pairing = pair_annotations(folder, masks, annotations=annotations, format=format, progress=progress)
    if pairing.faults:
        raise AamError(summary(pairing.faults))
    if not pairing.pairs:
        causes = pairing.problems + pairing.strays
        advice = "Put each annotation or mask with its image, under the same name."
        raise AamError(summary([f"{folder}: no annotated image was found. {advice}", *causes]))
    report(pairing.problems, on_problem)
    pairs = corresponding(pairing.pairs)
    return [
        Example(f"{name} #{number}" if len(pair.records) > 1 else name, pair.read, shape)
        for pair, name in zip(pairs, _names(pairs), strict=True)
        for number, shape in enumerate(pair.shapes, 1)
    ]


def _names(pairs: Sequence[Pair]) -> list[str]:
    names = distinct_names([pair.image.file for pair in pairs])
    return [names[pair.image.file] + f" [{pair.plane}]" * (pair.image.planes > 1) for pair in pairs]
