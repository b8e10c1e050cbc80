import os
import threading

import pytest
from huggingface_hub import constants

from tests.hub.stand_in import TOKEN, Hub


@pytest.fixture(scope="session")
def server(hub_socket, tmp_path_factory):
    with Hub(tmp_path_factory.mktemp("hub"), hub_socket) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def hub(server, tmp_path, monkeypatch):
    """An empty Hub, and the real client signed in to it with an empty cache."""
    assert server.url == constants.ENDPOINT
    server.store.repos.clear()
    server.drop = None
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name == "HUGGING_FACE_HUB_TOKEN":
            monkeypatch.delenv(name)
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path / "no-token"))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    return server
