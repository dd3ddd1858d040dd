"""Each route by which a proposal could become an example, or a person's shape a proposal."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import napari_aam as aam
from napari_aam.io.annotations.formats.catalogue import WRITTEN_FORMATS as FORMATS
from napari_aam.io.provenance.ledger import LEDGER
from napari_aam.io.provenance.marks import find_marks, mark_points, signature_of

FROZEN = Path(__file__).parents[1] / "batch" / "version1"
WRITTEN = [name for name in FORMATS if name not in ("roi", "pts-mm")]


def names(folder, *arguments, **options):
    return [one.name for one in aam.read_examples(folder, *arguments, on_problem=len, **options)]


def statuses(file, image=None):
    return [shape.origin.status for shape in aam.read_shapes(file, image)]


@pytest.fixture
def mixed(images, rings, proposed):
    """Exports an accepted, a proposed and an unfinished shape."""

    def export(out, format="asf", **options):
        items = [
            aam.Item(
                images / "ring07.bmp",
                [rings[6].shape.with_origin(aam.Origin(rater="Zoë, M."))],
                status="accepted",
            ),
            aam.Item(images / "ring08.bmp", [proposed(rings[7].shape)]),
            aam.Item(images / "ring09.bmp", [rings[8].shape], status="edited"),
        ]
        assert not aam.export(items, out, format=format, **{"contact_sheet": False} | options).errors
        return out

    return export


@pytest.mark.parametrize("format", WRITTEN)
def test_only_what_was_accepted_trains_after_any_export_and_conversion(mixed, images, out, tmp_path, format):
    mixed(out, format)
    assert names(images, annotations=out) == ["ring07"]
    assert names(images, annotations=out, accept="unflagged") == ["ring07", "ring08"]
    assert (
        len(aam.convert(out, tmp_path / "converted", "geojson", images=images, on_problem=pytest.fail)) == 3
    )
    origins = [aam.read_shapes(file)[0].origin for file in sorted((tmp_path / "converted").glob("*.geojson"))]
    assert [(one.status, one.rater) for one in origins] == [
        ("accepted", "Zoë, M."),
        ("proposed", ""),
        ("edited", ""),
    ]


@pytest.mark.parametrize(
    "format",
    ["asf", "tps", "imagej", "labelme", "geojson", "ljson", "dlib", "napari", "table", "wide", "pts", "xy"],
)
def test_a_file_that_is_copied_alone_keeps_its_origin(mixed, images, out, format):
    for file in mixed(out, format, labels=False).glob("ring0*"):
        shutil.copy(file, images)
    assert names(images) == ["ring07"]


@pytest.mark.parametrize("format", ["pts", "xy"])
def test_plain_landmark_files_rely_on_the_ledger_even_when_renamed_and_saved_again(
    images, rings, proposed, format
):
    file = images / f"old{FORMATS[format].suffix}"
    aam.write_shapes(file, proposed(aam.Shape(rings[6].shape.points[::6])), format=format)
    assert b"napari" not in file.read_bytes()
    file.rename(file := file.with_stem("ring07")).write_bytes(file.read_bytes().replace(b"\n", b" \n"))
    assert statuses(file) == ["proposed"]


@pytest.mark.parametrize("format", ["pts0", "pts-mm"])
def test_a_variant_of_pts_says_what_it_is_and_stays_a_proposal_without_that(
    tmp_path, rings, proposed, format
):
    image, file, shape = tmp_path / "a.tif", tmp_path / "a.pts", aam.Shape(rings[6].shape.points[::6])
    tifffile.imwrite(image, rings[6].image, imagej=True, resolution=(4, 4), metadata={"unit": "mm"})
    aam.write_shapes(file, proposed(shape), image, format=format)
    np.testing.assert_allclose(aam.read_shapes(file)[0].points, shape.points, atol=1e-3)
    file.write_bytes(file.read_bytes()[file.read_bytes().index(b"version") :])
    assert statuses(file) == ["proposed"]


def test_results_beside_hand_made_files_neither_train_nor_conflict(model, images, rings):
    (images / "annotations").mkdir()
    aam.write_shapes(images / "annotations/ring07.geojson", rings[6].shape)
    aam.segment(model, images, images, labels=True, procrustes=True)
    problems = []
    [example] = aam.read_examples(images, on_problem=problems.append)
    np.testing.assert_allclose(example.shape.points, rings[6].shape.points, atol=1e-3)
    assert ["2 that a model proposed" in problem for problem in problems] == [True]
    shutil.rmtree(images / "annotations")
    with pytest.raises(aam.AamError, match=r"3 that a model proposed.*--accept"):
        aam.read_examples(images)


def test_flagged_results_are_accepted_only_when_asked_for(images, rings, proposed):
    for example, flagged in zip(rings[6:8], (False, True), strict=True):
        aam.write_shapes(images / f"{example.name}.ljson", proposed(example.shape, flagged))
    assert names(images, accept="unflagged") == ["ring07"]
    assert names(images, accept="proposed") == ["ring07", "ring08"]
    with pytest.raises(aam.AamError, match="must be one of"):
        names(images, accept=True)


def test_a_shape_stays_a_proposal_through_a_script_until_a_point_moves(model, rings, images, nudged):
    file, shape = images / "ring07.asf", model.search(rings[6].image).shape
    aam.write_shapes(file, shape, rings[6].image)
    aam.write_shapes(file, [again := aam.read_shapes(file)[0], nudged(again)], rings[6].image)
    assert statuses(file) == ["proposed", "accepted"]
    shape.points[0] += 1
    assert shape.origin == aam.Origin()


@pytest.mark.parametrize("keeps_our_fields", [True, False])
def test_of_a_file_saved_in_labelme_only_the_corrected_object_is_a_persons(
    images, rings, proposed, keeps_our_fields
):
    file, wall = images / "ring07.json", aam.Shape(rings[6].shape.points[:24] / 3, [aam.Path(range(24))])
    aam.write_shapes(
        file, [proposed(wall.with_points(wall.points + 50 * at)) for at in range(3)], rings[6].image
    )
    document = json.loads(file.read_bytes())
    for drawing in document["shapes"]:
        drawing["points"] = np.round(drawing["points"], 2).tolist()
        if not keeps_our_fields:
            del drawing["napari-aam"]
    document["shapes"][1]["points"][5][0] += 0.5
    file.write_text(json.dumps(document, indent=3))
    assert statuses(file) == ["proposed", "accepted", "proposed"]


def test_renumbering_landmarks_is_a_correction(images, rings, proposed):
    file, points = images / "ring07.txt", rings[6].shape.points[:24:3]
    aam.write_shapes(file, proposed(aam.Shape(points)), format="xy")
    aam.write_shapes(file, aam.Shape(points[[0, 4, 2, 3, 1, 5, 6, 7]]), format="xy")
    assert statuses(file) == ["accepted"]


def test_equal_shapes_on_several_planes_keep_their_own_origins(tmp_path, rings, proposed):
    shape, file = rings[6].shape, tmp_path / "stack.asf"
    aam.write_shapes(file, [proposed(shape), shape, proposed(shape)], (3, 256, 256), planes=range(3))
    assert statuses(file) == ["proposed", "accepted", "proposed"]


def test_accepting_a_result_unchanged_outweighs_its_earlier_mark(images, rings, proposed):
    shape, file = aam.Shape(rings[6].shape.points[::6]), images / "ring07.pts"
    for status in ("proposed", "accepted", "proposed"):
        aam.export(
            [aam.Item(images / "ring07.bmp", [shape], status=status)],
            images,
            format="pts",
            contact_sheet=False,
        )
        assert statuses(file) == [status]


@pytest.mark.parametrize("place", ["labels", "path-labels"])
def test_label_images_keep_their_origin(mixed, images, out, tmp_path, place):
    masks = shutil.copytree(mixed(out) / place, tmp_path / "masks")
    assert names(images, masks) == ["ring07"]
    assert names(images, masks, accept="all") == ["ring07", "ring08", "ring09"]
    for name in ("ring08.tif", "ring09.tif"):  # saved again in place by a program that drops our tag
        labels = tifffile.imread(out / place / name)
        labels[tuple(np.argwhere(labels)[0])] *= name == "ring09.tif"
        tifffile.imwrite(out / place / name, labels.astype(np.uint8))
    assert names(images, out / place) == ["ring07", "ring08"]


def test_our_label_images_never_stand_in_for_missing_images(mixed, out, tmp_path):
    with pytest.raises(aam.AamError, match="was not found"):
        aam.read_examples(mixed(out))
    aam.convert(out, tmp_path / "all.csv", on_problem=pytest.fail)
    assert "ring07.bmp" in (tmp_path / "all.csv").read_text("utf-8-sig")


@pytest.mark.parametrize("masks", [False, True])
def test_an_exported_shape_is_held_once_its_image_is_turned(mixed, images, out, turn, masks):
    source = {"masks": mixed(out) / "labels"} if masks else {"annotations": mixed(out)}
    Image.open(images / "ring07.bmp").save(images / "ring07.png")  # the same pixels in another file
    (images / "ring07.bmp").unlink()
    assert names(images, **source) == ["ring07"]
    turn(images / "ring07.png")
    with pytest.raises(aam.AamError, match="1 that were accepted on an image that has since"):
        names(images, **source)


def test_results_of_version_1_are_proposals_until_corrected(images, rings, nudged, tmp_path):
    results = shutil.copytree(FROZEN / "results", tmp_path / "results")
    for source in ({"annotations": results}, {"masks": results / "labels"}):
        with pytest.raises(aam.AamError, match="3 that a model proposed"):
            names(images, **source)
    first, second = aam.read_shapes(results / "stack.asf")
    plain = first.with_points(first.points)
    aam.write_shapes(results / "stack.asf", [plain, nudged(second)], (2, 256, 256), planes=[0, 1])
    assert statuses(results / "stack.asf") == ["proposed", "accepted"]
    assert not (results / LEDGER).exists()


def test_every_format_of_version_1_is_known_even_when_saved_again(images, tmp_path):
    files = list(shutil.copytree(FROZEN / "formats", tmp_path / "formats").glob("ring07.*"))
    for file in files:
        file.write_bytes(file.read_bytes() + b"\n")
    assert [statuses(file, images / "ring07.bmp") for file in files] == [["proposed"]] * 7


def test_an_export_of_version_1_keeps_its_statuses(images):
    assert [statuses(file)[0] for file in sorted((FROZEN / "export").glob("*.asf"))] == [
        "accepted",
        "proposed",
        "edited",
    ]
    assert names(images, FROZEN / "export/labels") == ["ring07"]


def test_an_image_is_never_replaced_by_an_annotation(images, rings):
    before = (images / "ring07.bmp").read_bytes()
    with pytest.raises(aam.AamError, match=r"ring07\.bmp is an image"):
        aam.write_shapes(images / "ring07.bmp", rings[6].shape, rings[6].image, format="asf")
    assert (images / "ring07.bmp").read_bytes() == before


def test_labelme_finds_the_image_from_another_folder(mixed, images, out, tmp_path):
    converted = aam.convert(mixed(out, "labelme"), tmp_path / "a/b", "labelme", images=images)
    for file in (out / "ring07.json", converted[0]):
        assert (file.parent / json.loads(file.read_bytes())["imagePath"]).samefile(images / "ring07.bmp")


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(3, 2000), st.floats(5, 1e5), st.text(max_size=20), st.integers(0, 99))
def test_a_mark_survives_rounding_and_notices_any_one_moved_point(count, extent, rater, seed):
    rng = np.random.default_rng(seed)
    points, origin = rng.random((count, 2)) * extent, aam.Origin("proposed", rater, "a-b", 0.25, True)
    [mark] = find_marks(f'"{mark_points(origin, points)}",')
    assert mark.origin == origin
    assert mark.fits(signature_of(points.round(3).astype(np.float32).astype(float)))
    points[rng.integers(count), rng.integers(2)] += 0.6
    assert not mark.fits(signature_of(points))
