import numpy as np
import pytest
from scipy import stats
from scipy.spatial import procrustes
from scipy.spatial.distance import pdist
from scipy.stats import ortho_group

from napari_aam import AamError, Study, plot_study, read_shapes
from napari_aam.measure.figures import deformation_grid, views_of
from napari_aam.measure.groups import assign_groups
from napari_aam.measure.shape_statistics import holm, permutation_test, procrustes_pca
from napari_aam.measure.study import Observation


def population(count, dimensions, seed=0):
    random = np.random.default_rng(seed)
    return random.normal(size=(8, dimensions)) + 0.1 * random.normal(size=(count, 8, dimensions))


def study_of(shapes, groups, images=None, **row):
    images = images or [f"{number}.png" for number in range(len(shapes))]
    return Study(
        [
            Observation(image, image, 0, 1, points, (), {name: row[name][at] for name in row}, group)
            for at, (image, points, group) in enumerate(zip(images, shapes, groups, strict=True))
        ]
    )


@pytest.mark.parametrize("dimensions", [2, 3])
def test_position_size_turn_and_side_do_not_count(dimensions):
    shapes = population(40, dimensions)
    turns = ortho_group.rvs(dimensions, size=40, random_state=1)
    moved = np.arange(1, 41)[:, None, None] * shapes @ turns + 7
    space, other = procrustes_pca(shapes), procrustes_pca(moved)
    np.testing.assert_allclose(pdist(other.scores), pdist(space.scores), atol=1e-7)
    assert len(space.shares) == 8 * dimensions - {2: 4, 3: 7}[dimensions]
    np.testing.assert_allclose(np.cov(space.scores.T), np.diag(space.variances), atol=1e-12)


@pytest.mark.parametrize("dimensions", [2, 3])
def test_a_score_is_the_full_procrustes_distance_from_the_mean(dimensions):
    shapes = population(10, dimensions)
    space = procrustes_pca(shapes)
    distances = [procrustes(space.mean, points)[2] ** 0.5 for points in shapes]
    np.testing.assert_allclose(np.linalg.norm(space.scores, axis=1), distances, atol=1e-8)


def test_the_leaves_shares_are_those_from_ktchs_alignment(shared):
    """ktch 0.11.1, rescaled to unit centroid size and projected onto the tangent space."""
    files = sorted((shared / "data/grapevine/test").glob("*.asf"))
    space = procrustes_pca(np.array([read_shapes(file)[0].points for file in files]))
    np.testing.assert_allclose(space.shares[:4], [0.379539, 0.174073, 0.110569, 0.068208], atol=1e-6)


@pytest.mark.parametrize(("sizes", "tolerance"), [((4, 5), 1e-12), ((12, 14), 0.02)])
def test_two_groups_get_scipys_p_for_the_distance_between_their_means(sizes, tolerance):
    scores = np.random.default_rng(3).normal(size=(sum(sizes), 3))
    groups = np.repeat([0, 1], sizes)
    scores[groups == 1, 0] += 0.7

    def distance(one, other, axis):
        return np.linalg.norm(scores[one].mean(axis=-2) - scores[other].mean(axis=-2), axis=-1)

    members = [np.flatnonzero(groups == group) for group in (0, 1)]
    theirs = stats.permutation_test(members, distance, vectorized=True, alternative="greater", rng=0)
    assert permutation_test(scores, groups)[1] == pytest.approx(theirs.pvalue, abs=tolerance)


def test_several_groups_of_one_variable_give_the_analysis_of_variance():
    values = np.random.default_rng(0).normal(size=(3, 30)) + np.array([[0], [0.2], [0.4]])
    share, p = permutation_test(values.reshape(-1, 1), np.repeat([0, 1, 2], 30))
    anova = stats.f_oneway(*values)
    assert share / (1 - share) * 87 / 2 == pytest.approx(anova.statistic)
    assert p == pytest.approx(anova.pvalue, abs=0.02)
    assert holm(np.array([0.01, 0.04, 0.03, 0.5])) == pytest.approx([0.04, 0.09, 0.09, 0.5])


@pytest.mark.parametrize("dimensions", [2, 3])
def test_a_group_that_differs_is_found_and_drawn(dimensions):
    shapes = population(24, dimensions)
    shapes[16:, 0] += 1
    shapes[3, 5] = np.nan
    study = study_of(shapes, ["a"] * 8 + ["$b_"] * 8 + ["c"] * 8, length=np.arange(24.0))
    found = {test.groups: (test.p_holm or test.p) < 0.01 for test in study.tests}
    assert found == {("$b_", "a", "c"): True, ("$b_", "a"): False, ("$b_", "c"): True, ("a", "c"): True}
    apart = np.linalg.norm(study.mean_shape("a") - study.mean_shape("c"))
    assert study.tests[-1].distance == pytest.approx(apart, rel=0.01)
    for view in views_of(study):
        figure = plot_study(study, view, group="$b_")
        figure.draw_without_rendering()
        assert figure.axes[0].has_data()


def test_the_planes_of_a_stack_count_once():
    study = study_of(population(20, 2), ["a"] * 10 + ["b"] * 10, [f"{n // 5}.tif" for n in range(20)])
    assert (study.tests[0].specimens, study.tests[0].p >= 1 / 3) == (4, True)


@pytest.mark.parametrize(
    ("column", "small"), [("centroid_size", 3e3), ("area", 3e6), ("label_1_volume", 3e9), ("mean_red", 3.0)]
)
def test_a_measurement_by_group_is_converted_to_the_commonest_unit(column, small):
    study = study_of(population(3, 2), "aab", **{column: [small, 1.0, 4.0]}, unit=["µm", "mm", "mm"])
    found = [(one.group, one.unit, one.mean) for one in study.by_group(column)]
    assert found == [("a", "mm", pytest.approx(2)), ("b", "mm", 4)]
    np.testing.assert_allclose(study.points_in_one_unit()[0], study.specimens[0].points / 1000)


def test_a_measurement_by_group_never_pools_pixels_with_lengths():
    study = study_of(population(4, 2), "aaab", area=[1.0, 3.0, 500.0, 4.0], unit=["mm", "mm", "px", "mm"])
    found = [(one.group, one.unit, one.mean, one.sd) for one in study.by_group("area")]
    assert found == [("a", "mm", 2, 2**0.5), ("a", "px", 500, None), ("b", "mm", 4, None)]


@pytest.mark.parametrize("dimensions", [2, 3])
def test_a_stretch_bends_no_line_of_the_grid(dimensions):
    reference = population(1, dimensions)[0]
    reference -= reference.mean(axis=0)
    stretch = np.arange(1, dimensions + 1)
    plain, stretched = (deformation_grid(reference, reference * factor) for factor in (1, stretch))
    np.testing.assert_allclose(np.vstack(stretched), np.vstack(plain) * stretch, atol=1e-6)


IMAGES = ["left/007.png", "left/b.png", "right/c.tif"]


@pytest.mark.parametrize(
    "text",
    [
        "image,variety,mm\n7,Müller,0.3\nB.PNG,müller ,0.4\nc,Syrah,0.5\nother,Melon,1",
        "May, 2020\n\nNo;Group;File;Note\n1;Müller;left\\007.png;a\n2;Müller;b.jpg;b\n3;Syrah;right/c;c",
        '"","id","variety"\n"7","b","Müller"\n"8","007","Müller"\n"9","c","Syrah"',
        "007.png\tMüller\nb.png\tMüller\nc.tif\tSyrah",
    ],
)
def test_tables_of_groups_as_people_keep_them(tmp_path, text):
    (tmp_path / "groups.csv").write_bytes(text.encode("cp1252"))
    assert assign_groups(IMAGES, tmp_path / "groups.csv") == dict(
        zip(IMAGES, ["Müller", "Müller", "Syrah"], strict=True)
    )


@pytest.mark.parametrize(
    ("text", "column", "cause"),
    [
        ("image,sex,site\nb,f,north", None, "Choose one to group by: sex, site"),
        ("image,sex\nb,f", "age", "no column 'age'"),
        ("image,sex\nb,f\nb.png,m", None, "in both 'f' and 'm'"),
        ("image,sex\nz,f", None, "no row of it names an image"),
    ],
)
def test_a_doubtful_table_of_groups_is_refused(tmp_path, text, column, cause):
    (tmp_path / "groups.csv").write_text(text)
    with pytest.raises(AamError, match=f"groups.csv: .*{cause}"):
        assign_groups(IMAGES, tmp_path / "groups.csv", column)
