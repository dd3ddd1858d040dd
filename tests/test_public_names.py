import doctest
import inspect
import subprocess
import sys

import numpy as np
import pytest

import napari_aam as aam

NEED_A_WINDOW = {"open_dock", "show"}


def test_importing_the_package_loads_neither_qt_nor_numba():
    program = "import sys, napari_aam; print({'numba', 'qtpy', 'napari'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


@pytest.mark.parametrize("name", aam.__all__)
def test_a_public_name_explains_its_parameters_and_has_an_example_that_runs(name, tmp_path, monkeypatch):
    named = getattr(aam, name)
    assert named.__name__ == name
    assert ">>> " in named.__doc__
    if inspect.isfunction(named):
        described = named.__doc__.partition("Parameters\n")[2].partition("Examples\n")[0]
        assert [each for each in inspect.signature(named).parameters if each not in described] == []
    if name not in NEED_A_WINDOW:
        monkeypatch.chdir(tmp_path)
        runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
        for example in doctest.DocTestFinder().find(named, globs={"aam": aam, "np": np}):
            assert runner.run(example).failed == 0
