import os
from pathlib import Path

import pytest
from hypothesis import settings

import napari_aam as aam

SHARED = Path(__file__).resolve().parents[2] / "shared"

# Without its weights, training falls back on edge features, which most tests need no more than.
os.environ["NAPARI_AAM_WEIGHTS"] = str(Path(__file__).parent / "no-weights")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    """No test touches the projects of whoever runs it."""
    monkeypatch.setenv("NAPARI_AAM_HOME", str(tmp_path / "home"))


@pytest.fixture(scope="session")
def shared():
    """The folder of real data beside the checkout, which is not ours to redistribute."""
    if not SHARED.is_dir():
        pytest.skip("the real data (../shared) is not beside this checkout")
    return SHARED


@pytest.fixture(scope="module")
def deep():
    """For the rest of a test file, the network's weights can be had. They are downloaded if need be."""
    from napari_aam.engine.image.network.weights import NoWeights, weights_file

    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("NAPARI_AAM_WEIGHTS")
        try:
            folder = weights_file().parent
        except NoWeights:
            if os.environ.get("CI"):
                raise
            pytest.skip("the network's weights cannot be downloaded")
        patch.setenv("NAPARI_AAM_WEIGHTS", str(folder))
        yield


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture(scope="session")
def rings():
    return aam.sample("ring", 10)


@pytest.fixture(scope="session")
def model(rings):
    return aam.train(rings[:6])


@pytest.fixture(scope="session")
def kidneys():
    return aam.sample("kidney", 5)


@pytest.fixture(scope="session")
def kidney_model(kidneys):
    return aam.train(kidneys[:3])


@pytest.fixture(scope="session")
def dice():
    def mean_over_labels(found, true):
        values = set(true[true > 0].tolist())
        overlaps = [
            ((found == v) & (true == v)).sum() / ((found == v).sum() + (true == v).sum()) for v in values
        ]
        return 2 * sum(overlaps) / len(values)

    return mean_over_labels
