import json
import zipfile
from pathlib import Path

import pytest

from napari_aam import AamError, load_model, sample, train
from napari_aam.io.model.file import MAX_BYTES


@pytest.fixture(scope="module", params=["refined", "classic"])
def saved(request, tmp_path_factory):
    file = tmp_path_factory.mktemp("model") / "whole.aam"
    train(sample("ring", 3), method=request.param, texture_pixels=500).save(file)
    return file


def members_of(file):
    with zipfile.ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def save_members(file, members):
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def outcome(file):
    """The model's fingerprint, or our message. Any other error fails the test."""
    try:
        return load_model(file).fingerprint
    except AamError as error:
        return str(error)


def test_damage_is_reported_and_never_changes_a_model(saved, tmp_path, damaged):
    file, whole, data = tmp_path / "a.aam", outcome(saved), saved.read_bytes()
    starts = (start + data[300:] for start in damaged(data[:300], 60))
    ends = (data[:-300] + end for end in damaged(data[-300:], 60))
    for content in [*starts, *ends, data[:-1], data[:5000] + data[5001:]]:
        file.write_bytes(content)
        assert outcome(file) == whole or outcome(file).startswith(str(file))


def test_an_edited_model_loads_or_gives_our_error(saved, tmp_path, damaged):
    file, members = tmp_path / "a.aam", members_of(saved)
    for tree in damaged(members["model.json"], 150):
        save_members(file, members | {"model.json": tree})
        assert outcome(file).startswith(str(file)) or outcome(file) == json.loads(tree)["fingerprint"]


def test_a_changed_number_in_a_file_of_version_1_is_noticed(tmp_path):
    members = members_of(Path(__file__).parent / "version1" / "refined.aam")
    save_members(tmp_path / "a.aam", members | {"arrays.bin": b"x" + members["arrays.bin"][1:]})
    assert "damaged" in outcome(tmp_path / "a.aam")


def test_a_model_past_the_limit_is_refused(saved, tmp_path):
    save_members(tmp_path / "a.aam", members_of(saved) | {"model.json": bytes(MAX_BYTES["model.json"] + 1)})
    assert "too large" in outcome(tmp_path / "a.aam")
