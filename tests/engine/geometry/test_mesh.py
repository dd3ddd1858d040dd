import numpy as np
import pytest
import shapely

from napari_aam import Path, Shape
from napari_aam.engine.geometry.mesh import build_mesh
from napari_aam.engine.image.warp import mesh_area


def circle(radius, count=40):
    angles = np.arange(count) * 2 * np.pi / count
    return radius * np.column_stack([np.cos(angles), np.sin(angles)])


def covered(mesh):
    return shapely.union_all(shapely.polygons(mesh.points[mesh.triangles]))


def signed_areas(mesh, points):
    first, second, third = points[mesh.triangles].transpose(1, 0, 2)
    return np.linalg.det(np.stack([second - first, third - first], axis=1))


DISC = Shape(circle(50), (Path(range(40)),))
FORK = shapely.Polygon([(0, 0), (60, 0), (60, 20), (15, 20), (15, 24), (60, 24), (60, 44), (0, 44)])
FORK_POINTS = shapely.get_coordinates(FORK.segmentize(4))[:-1]
FORK_SHAPE = Shape(FORK_POINTS, (Path(range(len(FORK_POINTS))),))


def test_triangles_in_a_concavity_are_removed():
    assert covered(build_mesh(FORK_SHAPE)).symmetric_difference(FORK).area < 1e-6


@pytest.mark.parametrize(("hole", "area"), [(True, 50**2 - 20**2), (False, 50**2)])
def test_only_a_hole_is_left_out(hole, area):
    paths = (Path(range(40)), Path(range(40, 80), outer=False, hole=hole))
    mesh = build_mesh(Shape(np.vstack([circle(50), circle(20)]), paths))
    assert mesh_area(mesh) == pytest.approx(np.pi * area, rel=0.01)


@pytest.mark.parametrize(("region", "area"), [("neighborhood", 55**2), ("border", 55**2 - 45**2)])
def test_regions_have_the_asked_width(region, area):
    assert mesh_area(build_mesh(DISC, region, 0.1)) == pytest.approx(np.pi * area, rel=0.01)


@pytest.mark.parametrize("region", ["neighborhood", "border"])
def test_a_band_wider_than_a_concavity_does_not_fold(region):
    mesh = build_mesh(FORK_SHAPE, region, 0.3)
    assert covered(mesh).area == pytest.approx(mesh_area(mesh))
    narrower = FORK_POINTS + np.where(FORK_POINTS[:, 1:] < 22, (0, 0.5), (0, -0.5))
    areas = signed_areas(mesh, mesh.extend(narrower)) * np.sign(signed_areas(mesh, mesh.points))
    assert -areas[areas < 0].sum() < 0.001 * areas.sum()


@pytest.mark.parametrize("region", ["neighborhood", "border"])
def test_regions_leave_the_shape_eigenvalues_and_the_result_points_alone(trained, unseen, region):
    plain, banded = trained("bone", method="classic"), trained("bone", method="classic", region=region)
    assert banded.variance_explained["shape"] == pytest.approx(plain.variance_explained["shape"])
    example = unseen("bone")[0]
    fit = banded.search(example.image, example.shape)
    assert len(banded.appearance.mesh.points) > len(fit.shape.points) == len(example.shape.points)
