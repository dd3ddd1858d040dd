import shutil

import pytest

import napari_aam as aam
from napari_aam.measure.series import SeriesSteps
from napari_aam.project import colleagues, grouping
from napari_aam.project.document import Project
from napari_aam.project.entry import Entry, Key, Specimen
from napari_aam.project.measuring import series_steps, set_series_steps

FIRST, SECOND, THIRD = (Key(f"ring0{number}.bmp") for number in (7, 8, 9))


@pytest.fixture
def both(images, rings, nudged, tmp_path):
    """Ana accepted one image. Ben took a copy, then changed it, accepted a second and searched the third."""
    ana = Project(images, rater="Ana")
    ana.accept(FIRST, [rings[6].shape])
    ben = Project(shutil.copytree(images, tmp_path / "copy"), rater="Ben")
    ben.accept(FIRST, [nudged(rings[6].shape)])
    ben.accept(SECOND, [rings[7].shape])
    ben.propose({THIRD: Entry("proposed", (Specimen(rings[8].shape, confidence=0.25, needs_review=True),))})
    return ana, ben


@pytest.mark.parametrize("way", ["folder", "file", "export"])
def test_a_merge_keeps_statuses_raters_and_both_sides_of_a_conflict(both, rings, nudged, out, way):
    ana, ben = both
    ben.save_copy(out / "anything.json")
    aam.export(
        [aam.Item(ben.images.folder / key.image, ben[key].shapes) for key in ben.keys],
        out,
        contact_sheet=False,
    )
    source = {"folder": ben.images.folder, "file": out / "anything.json", "export": out}[way]
    outcome = aam.merge(ana, source)
    assert (sorted(outcome.taken), outcome.conflicts, outcome.problems) == ([SECOND, THIRD], [FIRST], [])
    again = Project(ana.images.folder)
    assert [(again[key].status, again[key].rater) for key in again.keys] == [
        ("accepted", "Ana"),
        ("accepted", "Ben"),
        ("proposed", ""),
    ]
    assert again[FIRST].has_shapes([rings[6].shape])
    assert colleagues.other_versions(again, FIRST)["Ben"].entry.has_shapes([nudged(rings[6].shape)])
    assert (list(again.ratings.conflicts()), colleagues.other_versions(again, SECOND)) == ([FIRST], {})

    repeated = aam.merge(ana, source)
    assert (repeated.taken, repeated.conflicts) == ([], [])
    ana.undo()
    assert (ana.accepted(), ana.ratings.names) == ([FIRST], [])


def test_choosing_loses_neither_version(both, rings, nudged):
    ana, ben = both
    aam.merge(ana, ben.file)
    colleagues.settle(ana, {FIRST: "Ben"})
    assert (ana[FIRST].rater, ana.ratings.conflicts()) == ("Ben", {})
    assert ana[FIRST].has_shapes([nudged(rings[6].shape)])
    assert list(colleagues.other_versions(ana, FIRST)) == ["Ana"]
    colleagues.settle(ana, {FIRST: "Ana"})
    assert ana[FIRST].has_shapes([rings[6].shape])
    with pytest.raises(aam.AamError, match="Cy has no version"):
        colleagues.settle(ana, {FIRST: "Cy"})


def test_unnamed_work_is_named_as_typed_and_a_copy_of_ours_is_no_second_opinion(images, rings, tmp_path):
    Project(images).accept(FIRST, [rings[6].shape])
    Project(shutil.copytree(images, tmp_path / "copy")).accept(SECOND, [rings[7].shape])
    aam.merge(images, tmp_path / "copy", rater=" Ben ")
    project = Project(images)
    assert ([project[key].rater for key in (FIRST, SECOND)], project.ratings.keys_of("Ben")) == (
        ["", "Ben"],
        [SECOND],
    )


def test_what_a_copy_only_inherited_is_no_opinion_even_after_we_changed_it(images, rings, nudged, tmp_path):
    ours = Project(images)
    for key, ring in ((FIRST, rings[6]), (SECOND, rings[7])):
        ours.accept(key, [ring.shape])
    theirs = Project(shutil.copytree(images, tmp_path / "Ben"))
    theirs.accept(SECOND, [nudged(rings[7].shape)])
    ours.accept(FIRST, [nudged(rings[6].shape)])
    assert [row["image"] for row in aam.compare(ours, theirs.file).rows] == [SECOND.image]
    assert aam.merge(ours, theirs.file).conflicts == [SECOND]


def test_a_third_raters_versions_come_along(both, rings, nudged, tmp_path):
    ana, ben = both
    aam.write_shapes(tmp_path / "Cy/ring08.ljson", nudged(rings[7].shape))
    aam.merge(ben, tmp_path / "Cy")
    aam.merge(ana, ben.file)
    assert (colleagues.raters(ana), list(colleagues.other_versions(ana, SECOND))) == (
        ["Ana", "Ben", "Cy"],
        ["Cy"],
    )


def test_a_repeat_by_the_same_rater_is_kept_apart(both, rings, nudged):
    ana, ben = both
    ben.rater = "Ana"
    ben.accept(FIRST, [nudged(nudged(rings[6].shape))])
    aam.merge(ana, ben.file)
    assert list(colleagues.other_versions(ana, FIRST)) == ["Ana (copy)"]


def test_work_on_other_pixels_is_held_and_on_absent_images_named(both, images, turn):
    _, ben = both
    ben.accept(THIRD)
    turn(images / SECOND.image)
    (images / THIRD.image).unlink()
    outcome = aam.merge(project := Project(images), ben.file)
    assert project[SECOND].status == "held"
    assert [THIRD.image in problem for problem in outcome.problems] == [True]


def test_a_second_look_leaves_a_colleagues_shape_hers(both, nudged):
    ana, ben = both
    aam.merge(ana, ben.file)
    ana.accept(SECOND)
    assert ana[SECOND].rater == "Ben"
    ana.accept(SECOND, [nudged(ana[SECOND].shapes[0])])
    assert (ana[SECOND].rater, list(colleagues.other_versions(ana, SECOND))) == ("Ana", ["Ben"])


@pytest.mark.parametrize(
    ("text", "cause"), [(None, "No such file"), ('{"format": "napari-aam project", "vers', "damaged")]
)
def test_what_cannot_be_merged_is_named(images, tmp_path, text, cause):
    if text:
        (tmp_path / "theirs.json").write_text(text)
    with pytest.raises(aam.AamError, match=rf"theirs\.json.*{cause}"):
        aam.merge(images, tmp_path / "theirs.json")


def test_a_merge_brings_pixel_sizes_steps_and_groups_and_keeps_ours(both, out):
    ana, ben = both
    aam.calibrate(ana, 0.5, image=FIRST.image)
    aam.calibrate(ana, 250, "µm", image=THIRD.image)
    aam.calibrate(ben, 0.25)
    set_series_steps(ben, SeriesSteps(frame_interval=2))
    for project, rows in ((ana, "ring07,sick"), (ben, "ring07,well\nring08,Sick\nring09,well")):
        (table := project.images.folder / "groups.csv").write_text(f"image,group\n{rows}")
        grouping.use_group_table(project, table)
    sizes, groups = aam.merge(ana, ben.file).problems
    assert "ring07.bmp (yours 0.5 mm, theirs 0.25 mm)." in sizes
    assert "ring07.bmp (yours sick, theirs well)." in groups
    shutil.rmtree(ben.images.folder)
    study = aam.measure_folder(ana.images.folder, out).study
    assert [one.group for one in study.observations] == ["sick", "sick", "well"]
    assert list(map(str, aam.pixel_sizes(ana).values())) == ["0.5 mm", "0.25 mm", "250 µm"]
    assert series_steps(ana).frame_interval == 2
    ana.undo()
    assert (aam.pixel_sizes(ana)[SECOND.image], grouping.groups_of(ana)) == (None, {FIRST.image: "sick"})


def test_a_project_file_alone_brings_sizes_and_names_the_missing_table(both, out):
    ana, ben = both
    aam.calibrate(ben, 0.25)
    (table := ben.images.folder / "kinds.csv").write_text("image,group\nring08,well")
    grouping.use_group_table(ben, table)
    ben.save_copy(out / "ben.json")
    assert ["kinds.csv" in problem for problem in aam.merge(ana, out / "ben.json").problems] == [True]
    assert str(aam.pixel_sizes(ana)[SECOND.image]) == "0.25 mm"


def test_a_name_whose_accents_are_stored_apart_is_the_same_image(images, rings, tmp_path):
    (tmp_path / "mac").mkdir()
    shutil.copy(images / FIRST.image, tmp_path / "mac/gro\u0308ße.bmp")
    (images / FIRST.image).rename(images / "größe.bmp")
    theirs = Project(tmp_path / "mac")
    theirs.accept(theirs.keys[0], [rings[6].shape])
    assert len(aam.merge(images, theirs.file).taken) == 1
