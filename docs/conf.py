"""Builds the manual as a website: `sphinx-build -c docs . site`, with `-W` to fail on a broken link.

The source folder is the repository's, so that links work both there and on the site.
"""

import napari_aam

CONTENTS = {
    "Start": "tutorial words",
    "Four jobs": "landmarks series cells volumes",
    "Working in napari": "annotating template calibration measurements groups origin agreement tuning "
    "layer-widgets",
    "Files": "images formats tables outlines-and-masks results volume-files project-file model-file",
    "Without the dock": "command-line scripting api",
    "Background": "limits network method volume-method benchmarks speed code ../CHANGELOG",
}
# Scripts meet these classes too, though `aam` has no name for them.
OTHER_CLASSES = ["napari_aam.engine.appearance.overlay.Overlay", "napari_aam.viewer.handle.Handle"]
PROJECT = """.. autoclass:: napari_aam.project.document.Project
   :members: accept, accepted, edit, edit_template, place, template, undo
"""
NOT_OURS = "BaseModel, BaseException, Exception, Warning, UserWarning, tuple"  # their members are left out
INTERNAL = (  # members that only the package itself calls
    "align, complete, first_step, fits, holds_grid, in_bulk, model_config, of_landmarks, part_at, placed, "
    "segments, spot, table_rows, whole, window_around"
)

project = html_title = "napari-aam"
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/*.md"]
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 4
default_role = "code"
smartquotes_action = "D"  # dashes only, since quotes in docstrings are Python's
napoleon_use_ivar = True
autodoc_typehints = "none"  # the docstrings give the types
autodoc_default_options = {"exclude-members": INTERNAL}
toc_object_entries_show_parents = "hide"
html_theme = "furo"
html_show_copyright = html_copy_source = False


def side_bar() -> str:
    trees = (
        f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n"
        + "".join(f"docs/{page}\n" for page in pages.split())
        + "```\n"
        for caption, pages in CONTENTS.items()
    )
    return "".join(trees)


def reference() -> str:
    names = sorted(napari_aam.__all__, key=str.lower)
    functions = [f".. autofunction:: napari_aam.{name}\n" for name in names if name.islower()]
    classes = [f"napari_aam.{name}" for name in names if not name.islower()] + OTHER_CLASSES
    listed = [f".. autoclass:: {name}\n   :members:\n   :inherited-members: {NOT_OURS}\n" for name in classes]
    sections = {"Functions": functions, "Classes": [*listed, PROJECT]}
    return "".join(
        f"\n## {title}\n```{{eval-rst}}\n{''.join(lines)}```\n" for title, lines in sections.items()
    )


def setup(app) -> None:
    """What only the site can show is added here, so that the pages stay plain Markdown."""
    additions = {"README": side_bar, "docs/api": reference}

    def extend(_, page: str, source: list[str]) -> None:
        if page in additions:
            source[0] += additions[page]()

    app.connect("source-read", extend)
