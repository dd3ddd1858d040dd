import os

import pytest

from napari_aam import AamError
from napari_aam.io.files import csv_text, natural_key, write_atomically


def test_natural_order_compares_numbers_and_ignores_case():
    names = ["img10.png", "IMG3.png", "img2.png", "2.png", "img02b.png"]
    assert sorted(names, key=natural_key) == ["2.png", "img2.png", "img02b.png", "IMG3.png", "img10.png"]


def test_formulas_stay_text_and_numbers_stay_numbers():
    assert csv_text([["=1+1", "@a", "-x", "-1.5", -2, "a"]]) == "'=1+1,'@a,'-x,-1.5,-2,a\r\n"


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    write_atomically(tmp_path / "a", b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(AamError, match="No space left"):
        write_atomically(tmp_path / "a", b"new")
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [("a", b"old")]


def test_a_file_that_is_being_read_on_windows_is_replaced_a_moment_later(tmp_path, monkeypatch):
    refusals, replace = [PermissionError(13, "Access is denied")] * 2, os.replace

    def busy(*paths):
        if refusals:
            raise refusals.pop()
        replace(*paths)

    monkeypatch.setattr(os, "replace", busy)
    write_atomically(tmp_path / "a", b"new")
    assert (tmp_path / "a").read_bytes() == b"new"
