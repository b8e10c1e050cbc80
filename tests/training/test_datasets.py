"""A `DatasetDict`, and folders that stand for a Hub data set."""

import json

import datasets
import pytest
from datasets import ClassLabel, Dataset, DatasetDict, Features, Translation

from syntax_models.errors import InputError
from syntax_models.training.recipe.builder import Draft, gather_settings
from tests.tiny import TREES
from tests.training.toy import write_pairs

SPLITS = {"train": [("null", "007"), ('"a', "NA")], "dev": [("b", "B")], "test": [("c", "C")]}
READ = {"train": SPLITS["train"], "validation": SPLITS["dev"], "test": SPLITS["test"]}


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")


def dataset_dict():
    return DatasetDict(
        (split, Dataset.from_list([{"source": s, "target": t} for s, t in pairs]))
        for split, pairs in SPLITS.items()
    )


def plan(recipe, train=None, **data):
    settings = gather_settings(recipe, {"data": {"train_file": None} | data})
    return Draft(settings).plan({"train": train}, None)


def texts(splits):
    return {name: [(p.source, p.target) for p in pairs] for name, pairs in splits.examples.items()}


def test_a_dataset_dict_gives_each_split(recipe, tmp_path):
    given = dataset_dict()
    given["extra"] = given["test"]
    splits = plan(recipe, given)
    assert texts(splits) == READ
    assert splits.examples["validation"][0].origin == "train_dataset['dev'][0]"
    assert splits.notes == ["These splits of train_dataset are not used: extra."]
    own_test = write_pairs(tmp_path / "own.tsv", [("d", "D")])
    assert texts(plan(recipe, given, test_file=own_test)) == READ | {"test": [("d", "D")]}


@pytest.mark.parametrize("form", ["tsv", "jsonl", "parquet", "saved"])
def test_a_folder_is_read_with_its_words_unchanged(recipe, tmp_path, form):
    folder = tmp_path / "set"
    folder.mkdir()
    for split, part in dataset_dict().items():
        if form == "tsv":
            write_pairs(folder / f"{split}.tsv", SPLITS[split])
        elif form != "saved":
            (part.to_json if form == "jsonl" else part.to_parquet)(folder / f"{split}.{form}")
    if form == "saved":
        dataset_dict().save_to_disk(folder)
    splits = plan(recipe, dataset=str(folder))
    assert (texts(splits), set(splits.origins.values())) == (READ, {"hub"})
    assert texts(plan(recipe, folder)) == READ


def test_a_configuration_is_chosen_by_name(recipe, tmp_path):
    folder = tmp_path / "set"
    folder.mkdir()
    configs = [{"config_name": name, "data_files": f"{name}*.tsv"} for name in "ab"]
    (folder / "README.md").write_text(f"---\nconfigs: {json.dumps(configs)}\n---\n")
    for name in "a", "b1", "b2":
        write_pairs(folder / f"{name}.tsv", [(f"say {name}", "A")])
    chosen = plan(recipe, dataset=str(folder), dataset_config="b")
    assert texts(chosen)["train"] == [("say b1", "A"), ("say b2", "A")]
    with pytest.raises(InputError, match=r"set: .*Config name is missing.*'a', 'b'"):
        plan(recipe, dataset=str(folder))


def test_nested_columns_and_class_labels_are_text(recipe):
    features = Features(pair=Translation(["en", "fr"]), output=ClassLabel(names=["NO", "YES"]))
    given = Dataset.from_list([{"pair": {"en": "a", "fr": "b"}, "output": 1}], features)
    assert texts(plan(recipe, given, source_column="pair.fr"))["train"] == [("b", "YES")]


def test_what_is_no_data_set_is_named(recipe, tmp_path):
    (tmp_path / "empty").mkdir()
    for name, message in {
        "nobody/absent": "nobody/absent: cannot be read as a folder or a Hub data set",
        str(tmp_path / "empty"): "empty: cannot be read",
        write_pairs(tmp_path / "a.tsv", [("a", "A")]): "Give it as --train-file",
    }.items():
        with pytest.raises(InputError, match=message):
            plan(recipe, dataset=name)


def test_the_command_trains_on_a_folder_and_its_card_keeps_no_path(cli, tmp_path):
    folder, run = tmp_path / "my-trees", tmp_path / "run"
    folder.mkdir()
    (folder / "train.jsonl").write_text("\n".join(json.dumps({"tree": tree}) for tree in TREES))
    status, _, err = cli("train", "baselines/kneser-ney", "--dataset", folder, "--output-dir", run)
    assert status == 0, err
    assert sum(json.loads((run / "results.json").read_text())["examples"].values()) == len(TREES)
    card = (run / "README.md").read_text()
    assert "dataset: my-trees" in card and "the data set in the recipe" in card
    assert str(tmp_path) not in card
