from dataclasses import replace

import numpy as np
import pytest

from napari_aam import AamError, Path, Shape, Template

POINTS = np.arange(16.0).reshape(8, 2) ** 2
SHAPE = Shape(
    POINTS,
    [Path((1, 2, 3), name="edge"), Path((6, 5, 3), closed=False, outer=False)],
    ["tip", "corner", "", "", "", "", "", "base"],
)


def test_a_template_holds_all_of_a_shape_but_its_points():
    template = Template.model_validate_json(Template.of(SHAPE).model_dump_json())
    assert [(part.name, part.indices) for part in template.landmarks] == [
        ("tip", (0,)),
        ("", (4,)),
        ("base", (7,)),
    ]
    again = template.shape(POINTS)
    assert (again.paths, again.names) == (SHAPE.paths, SHAPE.names)
    with pytest.raises(AamError, match="9 points, but the template has 8"):
        Template.of(replace(SHAPE, names=())).shape(np.zeros((9, 2)))


def test_ids_depend_on_the_layout_alone():
    def ids(shape):
        return {part.id for part in Template.of(shape).parts}

    assert ids(Shape(POINTS + 1, SHAPE.paths)) == ids(SHAPE)
    assert not ids(Shape(POINTS, SHAPE.paths[:1])) & ids(SHAPE)


def test_a_shape_remembers_its_template_while_it_fits():
    template = Template(
        parts=[part.model_copy(update={"id": part.id[4:]}) for part in Template.of(SHAPE).parts]
    )
    shape = template.shape(POINTS).with_points(POINTS + 1)
    assert Template.of(shape) is template
    assert len(Template.of(replace(shape, paths=())).landmarks) == 8


def test_a_template_with_a_gap_or_a_repeated_id_is_refused():
    first, *others = Template.of(SHAPE).parts
    with pytest.raises(ValueError, match="each point"):
        Template(parts=others)
    with pytest.raises(ValueError, match="same id"):
        Template(parts=[first.model_copy(update={"id": others[0].id}), *others])
