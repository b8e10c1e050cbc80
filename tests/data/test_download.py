import hashlib
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from syntax_models.data import named as download
from syntax_models.data.named import DATASETS, load_split

SHARED = Path(__file__).parents[3] / "shared" / "data"
needs_files = pytest.mark.skipif(not SHARED.is_dir(), reason="needs ../shared/data")


def files_of(dataset):
    return [*dataset.files.values(), *dataset.target_files.values()]


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The folder from which a loopback server gives stand-ins for the files of en-fr."""
    folder, lines = tmp_path / "server" / DATASETS["en-fr"].origin, []
    folder.mkdir(parents=True)
    for file in files_of(DATASETS["en-fr"]):
        content = f"in {Path(file).name}\n".encode()
        (folder / Path(file).name).write_bytes(content)
        lines.append(f"{hashlib.sha256(content).hexdigest()}  {file}\n")
    (tmp_path / "sums").write_text("".join(lines))
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "server")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr("urllib.request._opener", None)
        monkeypatch.setattr(download, "HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(download, "CHECKSUMS", tmp_path / "sums")
        yield folder
        server.shutdown()


def test_files_land_where_data_dir_expects_and_are_not_fetched_twice(cli, served, tmp_path):
    status, out, _ = cli("download", "en-fr", "--data-dir", tmp_path / "data")
    assert (status, out.count("Fetched")) == (0, 8)
    assert "Lake and Baroni (2018). Licence: MIT" in out
    [pair] = load_split("en-fr", "validation", tmp_path / "data")
    assert (pair.source, pair.target) == ("in dev.en", "in dev.fr")
    assert len(list((tmp_path / "data" / "en_fr").iterdir())) == 8
    (served / "dev.en").unlink()
    assert cli("download", "en-fr", "--data-dir", tmp_path / "data").out.count("Already had") == 8


@pytest.mark.parametrize(
    ("spoil", "message"), [(Path.unlink, "404"), (lambda path: path.write_text("in"), "SHA-256")]
)
def test_one_bad_file_leaves_nothing(cli, served, tmp_path, spoil, message):
    spoil(served / "test.fr")
    status, _, err = cli("download", "en-fr", "--data-dir", tmp_path / "data")
    assert status == 2
    assert message in err.splitlines()[-1]
    assert not (tmp_path / "data").exists()


def test_a_users_own_file_is_never_replaced(cli, served, tmp_path):
    own = tmp_path / "en_fr" / "train.en"
    own.parent.mkdir()
    own.write_text("mine")
    assert "differs from the published one" in cli("download", "en-fr", "--data-dir", tmp_path).err
    assert own.read_text() == "mine"


def expect(name, contents):
    sums = (hashlib.sha256(content.encode()).hexdigest() for content in contents)
    lines = map("{}  {}\n".format, sums, DATASETS[name].files.values())
    download.CHECKSUMS.write_text("".join(lines))


@pytest.mark.parametrize(
    ("name", "paths"),
    [
        ("g2p-french", "train/fre_train.tsv dev/fre_dev.tsv test/fre_test.tsv"),
        (
            "inflection-german",
            "all/task1/german-train-medium all/task1/german-dev "
            "answers/task1/german-uncovered-test",
        ),
    ],
)
def test_files_are_renamed_for_their_splits(cli, served, tmp_path, name, paths):
    contents = [f"word\t{path}\n" for path in paths.split()]
    expect(name, contents)
    for path, content in zip(paths.split(), contents, strict=True):
        file = tmp_path / "server" / DATASETS[name].origin / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content)
    status, out, _ = cli("download", name, "--data-dir", tmp_path / "data")
    assert status == 0 and "publish no weights" in out
    assert [(tmp_path / "data" / f).read_text() for f in files_of(DATASETS[name])] == contents


def test_an_archive_s_members_are_tidied_and_then_checked(cli, served, tmp_path):
    name, stems = "geoquery-length", ["train", "dev", "test"]
    expect(name, [f"in {stem} ?\ta b\n" for stem in stems])
    archive = tmp_path / "server" / DATASETS[name].origin / "data.zip"
    archive.parent.mkdir(parents=True)

    def fetch(stems, target):
        with zipfile.ZipFile(archive, "w") as files:
            for stem in stems:
                files.writestr(f"data/geo/len_{stem}.tsv", f"in  {stem} ? \t{target}\r\n")
        return cli("download", name, "--data-dir", tmp_path / "data")

    assert "cannot be unpacked" in fetch(stems[:2], "a b").err
    assert "SHA-256" in fetch(stems, "a c").err
    assert not (tmp_path / "data").exists()
    assert fetch(stems, " a   b").status == 0
    [pair] = load_split(name, "validation", tmp_path / "data")
    assert (pair.source, pair.target) == ("in dev ?", "a b")


def test_a_set_that_is_made_by_hand_says_how_and_is_checked(cli, served, tmp_path):
    expect("snips", ["a\tb\n"] * 3)
    status, _, err = cli("download", "snips", "--data-dir", tmp_path)
    assert status == 2 and "sonos/nlu-benchmark" in err and "validation.tsv" in err
    (tmp_path / "snips").mkdir()
    for file in files_of(DATASETS["snips"]):
        (tmp_path / file).write_text("a\tb\n")
    assert cli("download", "snips", "--data-dir", tmp_path).out.count("Already had") == 3
    (tmp_path / "snips" / "test.tsv").write_text("a\tc\n")
    assert "results may differ" in cli("download", "snips", "--data-dir", tmp_path).err


def test_sets_with_no_files_are_not_offered(cli, served, tmp_path):
    listed = [line.split()[0] for line in cli("download").out.splitlines()]
    assert "cogs" in listed and "arithmetic" not in listed
    assert "nothing to download" in cli("download", "arithmetic", "--data-dir", tmp_path).err


def test_every_file_has_a_checksum():
    listed = download.CHECKSUMS.read_text().split()[1::2]
    assert sorted(listed) == sorted(file for d in DATASETS.values() for file in files_of(d))


@needs_files
def test_the_checksums_are_those_of_the_real_files():
    for line in download.CHECKSUMS.read_text().splitlines():
        checksum, file = line.split()
        assert hashlib.sha256((SHARED / file).read_bytes()).hexdigest() == checksum


@needs_files
def test_daxy_takes_tu_and_vous():
    pairs = load_split("en-fr", "daxy", SHARED)
    assert (len(pairs), len({pair.source for pair in pairs})) == (11, 8)
    assert [pair.target for pair in pairs if pair.source == "you are not daxy ."] == [
        "tu n es pas daxiste .",
        "vous n etes pas daxiste .",
    ]
