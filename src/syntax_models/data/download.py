"""Fetch a named data set's files from pinned addresses, whole and checked or not at all."""

import hashlib
import http.client
import tempfile
import urllib.error
import urllib.request
from pathlib import Path

from syntax_models.data.catalog import find_dataset
from syntax_models.data.text import FilePath, read_lines
from syntax_models.errors import InputError

HOST = "https://raw.githubusercontent.com"
CHECKSUMS = Path(__file__).with_name("checksums.sha256")
TIMEOUT_SECONDS = 30
MAX_BYTES = 20_000_000


def download_dataset(name: str, data_dir: FilePath) -> dict[Path, bool]:
    """Put the set's files under `data_dir`, and say of each whether it had to be fetched.

    No file is put in place until all have arrived with the right checksums, and none is replaced.
    """
    dataset, folder = find_dataset(name), Path(data_dir).expanduser()
    if not dataset.files:
        raise InputError(f"{name} is generated when it is used, so there is nothing to download.")
    expected = {line.split()[1]: line.split()[0] for _, line in read_lines(CHECKSUMS)}
    files = [*dataset.files.values(), *dataset.target_files.values()]
    missing = [file for file in files if not (folder / file).exists()]
    for file in files:
        if file not in missing and _checksum((folder / file).read_bytes()) != expected[file]:
            raise InputError(
                f"{folder / file}: this file differs from the published one. Move it away, "
                "or choose another --data-dir."
            )
    contents = {
        file: _fetch(f"{HOST}/{dataset.origin}/{Path(file).name}", expected[file])
        for file in missing
    }
    for file, content in contents.items():
        path = folder / file
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".download-", dir=path.parent) as staging:
            Path(staging, path.name).write_bytes(content)
            Path(staging, path.name).replace(path)
    return {folder / file: file in missing for file in files}


def _fetch(address: str, checksum: str) -> bytes:
    try:
        with urllib.request.urlopen(address, timeout=TIMEOUT_SECONDS) as response:
            content: bytes = response.read(MAX_BYTES)
    except (OSError, http.client.HTTPException) as error:
        if isinstance(error, urllib.error.HTTPError):
            error.close()
        raise InputError(f"{address}: cannot be fetched ({error}). Nothing was saved.") from None
    if _checksum(content) != checksum:
        raise InputError(
            f"{address}: the file is cut short or has changed: its SHA-256 is "
            f"{_checksum(content)}, not {checksum}. Nothing was saved."
        )
    return content


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
