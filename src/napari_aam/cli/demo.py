"""The demo where no window can open: the same job, ending in a picture and a table."""

from pathlib import Path
from statistics import mean

from napari_aam.batch.job import Result
from napari_aam.batch.run import segment
from napari_aam.engine.geometry.distances import point_to_curve
from napari_aam.engine.progress import Progress
from napari_aam.engine.training import train
from napari_aam.samples import sample

_LEARNED, _SEARCHED = 6, 6


def run_without_screen(out: Path, progress: Progress) -> str:
    """Returns what to tell the user."""
    examples = sample("bone", _LEARNED + _SEARCHED)
    model = train(examples[:_LEARNED], features="edges", progress=progress)  # so that nothing is downloaded
    unseen = {example.name: example for example in examples[_LEARNED:]}
    results: list[Result] = []
    images = [(name, example.image) for name, example in unseen.items()]
    summary = segment(model, images, out, contact_sheet=True, progress=progress, on_result=results.append)
    error = mean(point_to_curve(result.shapes[0], unseen[str(result.source)].shape) for result in results)
    return (
        f"Learned from {_LEARNED} synthetic radiographs and found the bone in {summary.objects} others, "
        f"on average {error:.2f} px from the true outline.\n"
        f"Picture: {summary.contact_sheets[0]}\nTable: {summary.table}"
    )
