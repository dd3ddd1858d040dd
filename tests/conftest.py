from pathlib import Path

import pytest
from hypothesis import settings

import napari_aam as aam

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real data beside the checkout, which is not ours to redistribute."""
    if not SHARED.is_dir():
        pytest.skip("the real data (../shared) is not beside this checkout")
    return SHARED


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
