"""Where the network's weights come from. The hub's client is mocked, and nothing is downloaded."""

import hashlib
import warnings

import huggingface_hub
import pytest

import napari_aam as aam
from napari_aam.engine.image.network import runner, weights

CONTENT = b"weights"


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """An empty cache, and a publisher whose file is CONTENT. Its `calls` are the requests."""

    class Hub:
        is_online, calls, file = True, [], tmp_path / "cache" / weights.FILE

        def metadata(self, url, token):
            assert token is False
            if not self.is_online:
                self.calls.append(url)
                raise ConnectionError

        def download(self, *names, tqdm_class, **options):
            self.calls.append((names, options, huggingface_hub.constants.HF_HUB_DISABLE_XET))
            with tqdm_class(total=3 << 20) as bar:
                for _ in range(3):
                    bar.update(1 << 20)
            self.file.parent.mkdir()
            self.file.write_bytes(CONTENT)
            return str(self.file)

        def cached(self, *_, **__):
            return str(self.file) if self.file.exists() else None

    made = Hub()
    monkeypatch.delenv(weights.FOLDER_VARIABLE)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", made.download)
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", made.metadata)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", made.cached)
    monkeypatch.setattr(weights, "SHA256", hashlib.sha256(CONTENT).hexdigest())
    monkeypatch.setattr(weights, "_received", None)
    monkeypatch.setattr(runner, "_offline", False)
    return made


def test_they_are_downloaded_once_with_progress_and_without_a_token(hub):
    steps = []
    assert weights.weights_file(lambda done, total, _: steps.append((done, total))) == hub.file
    assert weights.weights_file() == hub.file
    assert steps == [(1, 3), (2, 3), (3, 3)]
    asked = (weights.REPOSITORY, weights.FILE), {"revision": weights.REVISION, "token": False}, True
    assert hub.calls == [asked]


def test_a_cancelled_download_does_not_count_as_being_offline(hub):
    def cancel(done, total, activity):
        if "Downloading" in activity:
            raise aam.Cancelled

    for _ in range(2):
        with pytest.raises(aam.Cancelled):
            aam.train(aam.sample("ring", 1), progress=cancel)
    assert (len(hub.calls), hub.file.exists()) == (2, False)


def test_a_named_folder_is_checked_and_the_publisher_is_never_asked(hub, monkeypatch, tmp_path):
    monkeypatch.setenv(weights.FOLDER_VARIABLE, str(tmp_path))
    with pytest.raises(aam.AamError, match=f"There is no {weights.FILE} in"):
        weights.weights_file()
    (tmp_path / weights.FILE).write_bytes(CONTENT)
    assert weights.weights_file() == tmp_path / weights.FILE
    assert not hub.calls


def test_a_file_with_another_hash_is_refused(hub, monkeypatch, tmp_path):
    monkeypatch.setenv(weights.FOLDER_VARIABLE, str(tmp_path))
    (tmp_path / weights.FILE).write_bytes(b"others")
    with pytest.raises(aam.AamError, match="is damaged, or holds another network"):
        aam.train(aam.sample("ring", 1))
    assert not weights.is_usable()
    weights.receive(CONTENT)
    assert weights.weights_file().read_bytes() == CONTENT
    assert (tmp_path / weights.FILE).read_bytes() == b"others"


def test_offline_is_said_once_and_deep_features_are_refused(hub):
    hub.is_online, examples = False, aam.sample("ring", 1)
    with warnings.catch_warnings(record=True, action="always") as said:
        models = [aam.train(examples) for _ in range(2)]
    assert [model.settings.features for model in models] == ["edges", "edges"]
    [warning] = [one for one in said if one.category is aam.AamWarning]
    assert "edge features only" in str(warning.message)
    assert (warning.filename, len(hub.calls)) == (__file__, 1)
    with pytest.raises(aam.AamError, match=weights.FOLDER_VARIABLE):
        aam.train(examples, features="deep")
