"""Origins within a project: importing, holding, and accepting in bulk."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import napari_aam as aam
from napari_aam.project import importing, learning
from napari_aam.project.accepting import accept_all
from napari_aam.project.document import Project
from napari_aam.project.entry import Entry, Key, Specimen

NAMES = ["ring07.bmp", "ring08.bmp", "ring09.bmp"]


def statuses(project):
    return [project[name].status for name in NAMES]


def propose(project, rings, flagged=()):
    specimens = {
        name: Specimen(ring.shape, confidence=0.5, needs_review=name in flagged)
        for name, ring in zip(NAMES, rings[6:9], strict=True)
    }
    project.propose({Key(name): Entry("proposed", (one,)) for name, one in specimens.items()})


def test_a_colleagues_export_keeps_its_statuses_and_raters(images, rings, out, tmp_path):
    theirs = Project(shutil.copytree(images, tmp_path / "theirs"), rater="Ben")
    propose(theirs, rings, flagged=NAMES)
    theirs.accept(NAMES[0])
    theirs.edit(NAMES[2], [rings[8].shape])
    aam.export([aam.Item(theirs.images.folder / name, theirs[name].shapes) for name in NAMES], out)
    project = Project(images, rater="Ana")
    found = importing.read_annotations(project, out)
    importing.take_in(project, found)
    assert (statuses(project), found.problems) == (["accepted", "proposed", "edited"], [])
    assert [project[name].rater for name in NAMES] == ["Ben", "", "Ben"]
    assert project.confidence(Key(NAMES[1])) == (0.5, True)


def test_hand_made_files_stay_accepted_after_a_search_into_their_folder(model, images, rings, nudged):
    aam.write_shapes(images / "ring07.geojson", rings[6].shape)
    aam.segment(model, images, images, labels=True, procrustes=True)
    project = importing.opened(images)
    assert statuses(project) == ["accepted", "proposed", "proposed"]
    assert project[NAMES[0]].has_shapes([rings[6].shape])
    aam.write_shapes(images / "ring08.asf", nudged(*aam.read_shapes(images / "ring08.asf")), rings[7].image)
    assert statuses(importing.opened(images)) == ["accepted", "accepted", "proposed"]


def test_a_plane_with_one_corrected_object_among_proposals_is_unfinished(images, rings, proposed):
    aam.write_shapes(images / "ring07.ljson", [proposed(rings[6].shape), rings[7].shape])
    assert importing.opened(images)[NAMES[0]].status == "edited"


def test_a_shape_is_held_while_its_image_is_another(images, rings, out, turn):
    project, original = Project(images), (images / NAMES[1]).read_bytes()
    for name, ring in zip(NAMES[:2], rings[6:8], strict=True):
        project.accept(name, [ring.shape])
    turn(images / NAMES[1])
    aam.export([aam.Item(images / name, project[name].shapes) for name in NAMES[:2]], out)
    assert aam.read_shapes(out / "ring08.asf")[0].origin.status == "held"
    assert [example.name for example in learning.examples(project)] == NAMES[:1]
    assert statuses(project) == statuses(Project(images)) == ["accepted", "held", "empty"]
    assert (project.first_waiting(), project.propose({Key(NAMES[1]): Entry("proposed")})) == (
        Key(NAMES[1]),
        [],
    )

    project.accept(NAMES[1])
    assert statuses(Project(images))[1] == "accepted"
    project.undo()
    assert statuses(project)[1] == "held"
    (images / NAMES[1]).write_bytes(original)
    assert len(learning.examples(project)) == 2


def test_new_tags_hold_nothing_but_a_turn_by_exif_does(tmp_path, rings):
    file, picture, tags = tmp_path / "a.jpg", Image.fromarray(rings[6].image), Image.Exif()
    picture.save(file)
    Project(tmp_path).accept("a.jpg", [rings[6].shape])
    for tag, value, status in ((0x010E, "a caption", "accepted"), (0x0112, 3, "held")):
        tags[tag] = value
        picture.save(file, exif=tags)
        assert Project(tmp_path)["a.jpg"].status == status


def test_in_a_stack_only_the_replaced_plane_is_held(tmp_path, rings):
    def save(*planes):
        tifffile.imwrite(
            tmp_path / "s.tif",
            np.stack([rings[at].image for at in planes]),
            imagej=True,
            metadata={"axes": "ZYX"},
        )

    save(0, 1, 2)
    project = Project(tmp_path)
    for plane in range(3):
        project.accept(("s.tif", plane), [rings[plane].shape])
    save(0, 5)
    assert Project(tmp_path).accepted() == [("s.tif", 0)]


def test_a_project_of_version_1_holds_once_it_has_been_saved(tmp_path, rings, turn):
    shutil.copyfile(Path(__file__).parents[1] / "project/version1.json", tmp_path / "aam-project.json")
    for ring in rings[:5]:
        Image.fromarray(ring.image).save(tmp_path / f"{ring.name}.png")
    Project(tmp_path).accept("ring03.png")
    turn(tmp_path / "ring01.png")
    assert Project(tmp_path).having("held") == [Key("ring01.png")]


@pytest.mark.parametrize(
    ("which", "expected"),
    [
        ("unflagged", ["accepted", "proposed", "proposed"]),
        ("proposed", ["accepted", "accepted", "proposed"]),
        ("all", ["accepted"] * 3),
    ],
)
def test_accepting_in_bulk_spares_flagged_results_and_changed_images(images, rings, turn, which, expected):
    project = Project(images, rater="Ana")
    propose(project, rings, flagged=NAMES[1:2])
    turn(images / NAMES[2])
    assert len(accept_all(project, which)) == expected.count("accepted")
    assert (statuses(Project(images)), project[NAMES[0]].rater) == (expected, "Ana")
    project.undo()
    assert statuses(project) == ["proposed"] * 3
