import pytest


@pytest.fixture
def save(tmp_path):
    """Write text (as UTF-8) or bytes under a name, and give the path."""

    def write(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
