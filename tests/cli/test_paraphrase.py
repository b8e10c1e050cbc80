import csv
import json

import pytest

from tests.toy_paraphraser import FRONTED, PLAIN, save_toy_paraphraser


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_toy_paraphraser(tmp_path_factory.mktemp("toy"))


def test_one_line_out_for_each_line_in(cli, folder, tmp_path):
    path = tmp_path / "in.txt"
    path.write_text("I can't see Tom today.\n\nTom left today.\n")
    outcome = cli("paraphrase", folder, "--input", path, "--template", FRONTED)
    assert outcome == (0, "Today, I can't see Tom.\n\nToday, Tom left.\n", "")


def test_json_with_two_templates(cli, folder):
    flags = ["--template", PLAIN, "--template", FRONTED, "-n", 2, "--json"]
    results = json.loads(cli("paraphrase", folder, "Tom left today.", *flags).out)["results"]
    assert [result["template"] for result in results] == [PLAIN, PLAIN, FRONTED, FRONTED]


def test_a_table_keeps_its_columns(cli, folder, tmp_path):
    path, out = tmp_path / "in.csv", tmp_path / "out.csv"
    path.write_text(
        f'id,source,shape\n007,Tom left today.,"{FRONTED}"\n'
        f'8,"Today, Tom left.",{PLAIN}\n9,Tom left today.,\n'
    )
    flags = ["--input", path, "--output", out, "--template-column", "shape"]
    assert cli("paraphrase", folder, *flags).status == 0
    rows = list(csv.DictReader(out.read_text().splitlines()))
    assert [row["id"] for row in rows] == ["007", "8", "9"]
    assert [row["paraphrase"] for row in rows[:2]] == ["Today, Tom left.", "Tom left today."]
    assert rows[0]["paraphrase_template"] == FRONTED
    assert float(rows[0]["paraphrase_score"]) < 0


def test_rows_are_written_before_later_ones_are_read(cli, folder, tmp_path):
    path = tmp_path / "in.txt"
    path.write_text("Tom left today.\n" + "a " * 31)
    flags = ["--input", path, "--template", PLAIN, "--batch-size", 1]
    status, out, err = cli("paraphrase", folder, *flags)
    assert (status, out) == (2, "Tom left today.\n")
    assert f"{path}:2: the sentence has 31 words" in err


def test_templates_sample_and_interpolate(cli, folder):
    assert cli("templates", folder, "--top", 1).out == f"        3  60.0%  {PLAIN}\n"
    drawn = cli("sample", folder, "-n", 3, "--seed", 4, "--json")
    assert drawn == cli("sample", folder, "-n", 3, "--seed", 4, "--json")
    assert drawn != cli("sample", folder, "-n", 3, "--seed", 5, "--json")
    assert [json.loads(line)["template"][0] for line in drawn.out.splitlines()] == ["("] * 3
    ends = ["Tom left today.", "I can't see Tom today."]
    path = cli("interpolate", folder, *ends, "--steps", 2, "--template", PLAIN)
    assert path.out.splitlines() == ends


@pytest.mark.parametrize(
    ("command", "texts"),
    [("paraphrase", "a"), ("interpolate", "ab"), ("sample", ""), ("templates", "")],
)
def test_a_model_of_pairs_is_refused(cli, toy_folder, command, texts):
    status, _, err = cli(command, toy_folder, *texts)
    assert status == 2
    assert err.startswith("error: ") and "model" in err
