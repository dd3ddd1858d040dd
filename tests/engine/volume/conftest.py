import pytest


@pytest.fixture(scope="session")
def kidney_fit(kidney_model, kidneys):
    """Of the last kidney, which the model has not seen."""
    return kidney_model.search(kidneys[-1].volume)
