import pytest

from napari_aam.viewer.widgets.short_names import shortened, word_counts


@pytest.mark.parametrize(
    ("names", "room", "expected"),
    [
        (["a1.tif", "a2.tif"], 10, ["a1.tif", "a2.tif"]),
        ([f"plate_well_{n}_brightfield_export.tif" for n in ("07", "08")], 8, ["…07…tif", "…08…tif"]),
        ([f"{group}/long_name_1_export.tif" for group in ("wt", "ko")], 8, ["wt…tif", "ko…tif"]),
        (
            [f"long_name_{a}_export.tif #{b}" for a, b in ((7, 1), (7, 2), (8, 1))],
            6,
            ["…7…#1", "…7…#2", "…8…#1"],
        ),
    ],
)
def test_a_long_name_keeps_what_tells_it_from_the_others(names, room, expected):
    assert [shortened(name, word_counts(names), lambda text: len(text) <= room) for name in names] == expected
