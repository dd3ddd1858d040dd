"""version1/ holds output folders that 0.1.0 wrote for the synthetic rings. Never change them."""

import shutil
from contextlib import closing
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from napari_aam import AamError, SearchSettings, segment
from napari_aam.batch.inputs import gather
from napari_aam.batch.job import SearchJob, Task
from napari_aam.batch.journal import Journal
from napari_aam.io.files import JOURNAL

FROZEN = Path(__file__).with_name("version1")


@pytest.fixture
def bitmaps(tmp_path, rings):
    """The images that the frozen folders are about."""
    for example in rings[6:9]:
        Image.fromarray(example.image).save(tmp_path / f"{example.name}.bmp")
    return sorted(tmp_path.glob("*.bmp"))


def test_a_journal_of_version_1_still_tells_our_results_from_peoples_files(model, bitmaps, out, table):
    shutil.copytree(FROZEN / "results", out)
    (out / "ring08.asf").write_text("hours of work")
    for _ in range(2):
        summary = segment(model, bitmaps, out)
        assert [row["annotation"] for row in table()] == ["ring07.asf", "", "ring09.asf"]
        assert (summary.table.name, len(summary.notes)) == ("results.csv", 1)
    assert summary.reused == 3
    assert (out / "ring08.asf").read_text() == "hours of work"
    assert (out / f"{JOURNAL}-0.1").read_bytes() == (FROZEN / "results" / JOURNAL).read_bytes()


def test_a_search_does_not_replace_an_export_of_version_1(model, bitmaps, out):
    shutil.copytree(FROZEN / "export", out)
    with pytest.raises(AamError, match="not an earlier result"):
        segment(model, bitmaps, out)


def test_every_field_of_a_fit_comes_back(model, rings, out):
    task = Task(gather(("ring", rings[6].image))[0], 0)
    result = SearchJob(model, SearchSettings(), False).run(task)
    with closing(Journal(out)) as journal:
        journal.open()
        journal.add("key", result)
        again = journal.load(journal.find("key"), task)
    assert (again.rows, again.size, again.source) == (result.rows, result.size, "ring")
    [before], [after] = result.fits, again.fits
    assert after.shape.paths == before.shape.paths
    np.testing.assert_array_equal(after.shape.points, before.shape.points)
    for name in {field.name for field in fields(before)} - {"shape"}:
        np.testing.assert_equal(getattr(after, name), getattr(before, name), name)


def test_a_damaged_journal_is_named(model, images, out):
    segment(model, images / "ring07.png", out)
    (out / JOURNAL).write_bytes((out / JOURNAL).read_bytes()[:200])
    with pytest.raises(AamError, match=f"{JOURNAL}.*another folder"):
        segment(model, images, out)
