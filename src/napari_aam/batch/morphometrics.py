"""The files about all specimens together: coordinates for morphometrics programs, statistics and figures."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, replace

import numpy as np

from napari_aam.batch.folder import OutputFolder
from napari_aam.batch.inputs import Source
from napari_aam.batch.job import Result, Task
from napari_aam.batch.tables import table_csv
from napari_aam.io.annotations.formats.geomorph import sliders
from napari_aam.io.annotations.shape_record import ShapeRecord
from napari_aam.io.annotations.shapes import encode_records
from napari_aam.io.files import csv_text
from napari_aam.io.images.units import conversion_factor
from napari_aam.measure.groups import GroupSource, assign_groups
from napari_aam.measure.study import Study, observations_on
from napari_aam.measure.volume_sizes import volume_observations

FOLDER = "morphometrics"
_FILES = (
    *("specimens.tps", "sliders.csv", "specimens.csv", "pca.csv"),
    *("mean-shapes.csv", "group-tests.csv", "group-measurements.csv", "figures.pdf"),
)
_MISSING = 9999  # MorphoJ's mark
_MOST_PAGES = 12  # of each kind in figures.pdf


def study_among(
    results: Iterable[tuple[Task, Result]], groups: Mapping[str, str], powers: Mapping[str, int]
) -> Study:
    observations = []
    for task, one in results:
        place = task.source.name, task.source.image, task.plane
        if task.source.is_volume:
            observations += volume_observations(*place, one.volume_shapes, one.rows, groups)
        else:
            observations += observations_on(*place, one.shapes, one.rows, groups)
    return Study(observations, powers)


def image_groups(
    sources: Sequence[Source], table: GroupSource, column: str | None, notes: list[str]
) -> dict[str, str]:
    """The group of each image. Those that a table leaves without one are named in `notes`."""
    names = [source.name for source in sources]
    groups = assign_groups(names, table, column)
    if table is not None and (lacking := [name for name in names if name not in groups]):
        notes.append(f"{len(lacking)} of the images got no group, such as {lacking[0]}.")
    return groups


def add_scores(
    results: Sequence[tuple[Task, Result]], groups: Mapping[str, str], powers: Mapping[str, int]
) -> Study:
    """The study of results in memory. Their rows get the IDs, groups and shape scores that a table has."""
    study = study_among(results, groups, powers)
    for row, scored in zip((row for _, one in results for row in one.rows), study.table_rows(), strict=True):
        row.update(scored)
    return study


def write_study(folder: OutputFolder, study: Study, coordinates: dict[str, bytes], procrustes: bool) -> None:
    """`coordinates` are the files of the specimens' own points. A file that no longer applies is removed."""
    files: dict[str, bytes] = {}
    if left_out := len(study.observations) - len(study.specimens):
        folder.notes.append(
            f"The shape statistics leave out {left_out} shapes that are held or have other points."
        )
    if study.specimens:
        found = coordinates | _statistics_files(study)
        files = {f"{FOLDER}/{name}": data for name, data in found.items()}
        files |= _procrustes_files(study) if procrustes else {}
    for name in ("procrustes.tps", "procrustes.csv", *(f"{FOLDER}/{name}" for name in _FILES)):
        if name in files:
            folder.write_numbered(*os.path.splitext(name), files[name])
        else:
            folder.remove(name)


def _procrustes_files(study: Study) -> dict[str, bytes]:
    specimens = _as_xy(study.complete(study.space.coordinates))
    specimens[~study.placed] = np.nan
    start = f"{'LM' if specimens.shape[2] == 2 else 'LM3'}={specimens.shape[1]}"
    tps, table = [], [["ID", *_coordinate_titles(specimens[0])]]
    for one, points in zip(study.specimens, specimens, strict=True):
        rows = (" ".join(f"{value:.8f}" for value in point).replace("nan", "NA") for point in points)
        tps += [start, *rows, f"ID={one.id}"]
        table.append([one.id, *(f"{value:.8f}" for value in np.nan_to_num(points, nan=_MISSING).flat)])
    texts = {"procrustes.tps": "\r\n".join([*tps, ""]), "procrustes.csv": csv_text(table)}
    return {name: text.encode(errors="replace") for name, text in texts.items()}


def geomorph_files(study: Study, records: Sequence[ShapeRecord], notes: list[str]) -> dict[str, bytes]:
    """One TPS file for all specimens, and if they have paths, the table of their semilandmarks.

    `records` are those of the study's observations.
    """
    kept, pairs = set(study.specimens), zip(records, study.observations, strict=True)
    if not (records := [replace(record, label=one.id) for record, one in pairs if one in kept]):
        return {}
    notes += _scale_warning(records)
    files = {"specimens.tps": encode_records("specimens.tps", records, "geomorph")}
    if rows := sliders(records[0].shape):
        files["sliders.csv"] = csv_text([("before", "slide", "after"), *rows]).encode()
    return files


def _scale_warning(records: Sequence[ShapeRecord]) -> list[str]:
    """geomorph uses no SCALE unless every specimen has one."""
    units = [record.image.unit for record in records if record.image.spacing]
    lacking = len(records) - sum(bool(conversion_factor(unit, units[0])) for unit in units)
    if not units or not lacking:
        return []
    return [f"{lacking} specimens have no pixel size in {units[0]}, so geomorph will read all in pixels."]


def _statistics_files(study: Study) -> dict[str, bytes]:
    """The PCA, and with groups their mean shapes, tests, measurements and figures."""
    space = study.space
    titles = [f"PC{number + 1}" for number in range(len(space.components))]
    specimens = (
        [one.id, one.group, bool(one.row.get("needs_review")), *scores]
        for one, scores in zip(study.specimens, space.scores.tolist(), strict=True)
    )
    files = {
        "specimens.csv": _table(["id", "group", "needs_review", *titles], specimens),
        "pca.csv": _table(
            ["component", "variance", "share"], zip(titles, space.variances, space.shares, strict=True)
        ),
    }
    return files | (_group_files(study) if study.groups else {})


def _group_files(study: Study) -> dict[str, bytes]:
    means = ([group, *_as_xy(study.mean_shape(group)).flat] for group in study.groups)
    tests = (
        [*(test.groups if test.distance is not None else ("all groups", "")), *astuple(test)[1:]]
        for test in study.tests
    )
    summaries = (
        [name, one.group, one.unit, len(one.values), one.mean, one.sd, float(np.median(one.values))]
        for name in study.measurements
        for one in study.by_group(name)
    )
    return {
        "mean-shapes.csv": _table(["group", *_coordinate_titles(study.mean_shape())], means),
        "group-tests.csv": _table(
            ["group", "other_group", "specimens", "procrustes_distance", "r_squared", "p", "p_holm"], tests
        ),
        "group-measurements.csv": _table(
            ["measurement", "group", "unit", "n", "mean", "sd", "median"], summaries
        ),
        "figures.pdf": _figures(study),
    }


def _figures(study: Study) -> bytes:
    from matplotlib.backends.backend_pdf import PdfPages

    from napari_aam.measure.figures import MEAN_SHAPES, PCA, plot_study

    def views() -> Iterator[tuple[str, str | None]]:
        yield from ((PCA, None), (MEAN_SHAPES, None))
        yield from ((MEAN_SHAPES, group) for group in study.groups * (len(study.groups) <= _MOST_PAGES))
        yield from ((name, None) for name in study.measurements[:_MOST_PAGES])

    stream = io.BytesIO()
    with PdfPages(stream, metadata={"CreationDate": None}) as pages:  # the same results, the same file
        for view, group in views():
            pages.savefig(plot_study(study, view, group=group))
    return stream.getvalue()


def _as_xy(points: np.ndarray) -> np.ndarray:
    """(row, column) as x and y with y up. In 3D, (z, y, x) as x, y and z."""
    return points[..., ::-1] * ((1, -1) if points.shape[-1] == 2 else 1)


def _coordinate_titles(points: np.ndarray) -> list[str]:
    return [f"{axis}{number + 1}" for number in range(len(points)) for axis in "xyz"[: points.shape[1]]]


def _table(titles: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
    named = [dict(zip(titles, row, strict=True)) for row in rows]
    return table_csv(named) if named else csv_text([titles]).encode()
