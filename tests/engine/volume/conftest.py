import pytest

import napari_aam as aam


@pytest.fixture(scope="session")
def kidneys():
    return aam.sample("kidney", 5)


@pytest.fixture(scope="session")
def kidney_model(kidneys):
    return aam.train(kidneys[:3])


@pytest.fixture(scope="session")
def kidney_fit(kidney_model, kidneys):
    """Of the last kidney, which the model has not seen."""
    return kidney_model.search(kidneys[-1].volume)


@pytest.fixture(scope="session")
def dice():
    def mean_over_labels(found, true):
        values = set(true[true > 0].tolist())
        overlaps = [
            ((found == v) & (true == v)).sum() / ((found == v).sum() + (true == v).sum()) for v in values
        ]
        return 2 * sum(overlaps) / len(values)

    return mean_over_labels
