from collections import Counter
from pathlib import Path

import pytest

from syntax_models.data.named import DATASETS, SPLITS, load_split, scan
from syntax_models.errors import InputError
from syntax_models.training.recipe.builder import Draft, gather_settings
from syntax_models.training.splits import read_splits

SHARED = Path(__file__).parents[3] / "shared" / "data"
needs_files = pytest.mark.skipif(not SHARED.is_dir(), reason="needs SCAN in ../shared/data")


def lines(examples):
    return sorted(f"IN: {source} OUT: {target}" for source, target in examples)


def official(name, split):
    return (SHARED / DATASETS[name].files[split]).read_text().splitlines()


def test_commands_worked_out_from_the_grammar():
    actions = dict(scan.commands())
    assert len(actions) == len(scan.commands()) == 20_910
    assert "turn" not in actions
    for command, expected in {
        "jump": "JUMP",
        "turn opposite left": "TURN_LEFT TURN_LEFT",
        "look right twice": "TURN_RIGHT LOOK TURN_RIGHT LOOK",
        "run around left": "TURN_LEFT RUN " * 4,
        "walk thrice and turn right": "WALK WALK WALK TURN_RIGHT",
        "jump opposite right after walk": "WALK TURN_RIGHT TURN_RIGHT JUMP",
    }.items():
        assert actions[command].split() == [f"I_{action}" for action in expected.split()]


@pytest.mark.parametrize(
    ("name", "train", "test"),
    [
        ("scan-simple", 16_728, 4_182),
        ("scan-jump", 14_670, 7_706),
        ("scan-around-right", 15_225, 4_476),
        ("scan-length", 16_990, 3_920),
    ],
)
def test_splits_have_the_official_sizes_and_share_nothing(name, train, test):
    splits = DATASETS[name].generate()
    assert (len(splits["train"]), len(splits["test"])) == (train, test)
    assert not set(splits["train"]) & set(splits["test"])
    assert load_split(name, "validation") is None


def test_jump_is_trained_only_alone_1467_times():
    sources = Counter(pair.source for pair in load_split("scan-jump", "train"))
    assert {source: n for source, n in sources.items() if "jump" in source} == {"jump": 1_467}


@needs_files
def test_all_commands_equal_the_official_ones():
    both = official("scan-simple", "train") + official("scan-simple", "test")
    assert lines(scan.commands()) == sorted(both)


@needs_files
@pytest.mark.parametrize("name", ["scan-jump", "scan-around-right", "scan-length"])
def test_generated_splits_equal_the_official_files(name):
    for split, examples in DATASETS[name].generate().items():
        assert lines(examples) == sorted(official(name, split))


@needs_files
@pytest.mark.parametrize("name", ["scan-simple", "scan-mcd1", "scan-mcd2"])
def test_a_data_folder_gives_the_official_files(name):
    pairs = load_split(name, "test", SHARED)
    expected = sorted(line.strip() for line in official(name, "test"))
    assert lines((pair.source, pair.target) for pair in pairs) == expected


@needs_files
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("geoquery", [540, 60, 280]),
        ("geoquery-template", [544, 60, 276]),
        ("geoquery-length", [540, 60, 280]),
        ("geoquery-as-written", [540, 60, 280]),
        ("snips", [700, 70, 700]),
        ("g2p-french", [3600, 450, 450]),
        ("inflection-german", [1000, 1000, 1000]),
    ],
)
def test_a_recipe_reads_every_line_of_its_set(name, sizes):
    draft = Draft(gather_settings(f"qcfg/{name}"))
    splits = read_splits(draft.task, draft.recipe, {}, SHARED).examples
    assert [len(splits[split]) for split in SPLITS] == sizes
    read = draft.task.prepare(splits["test"], draft.recipe)
    assert {bool(pair.source.tags) for pair in read} == {name == "inflection-german"}


def test_the_data_sets_own_folder_will_do(save):
    folder = save("tasks_test_simple.txt", "IN: a OUT: B\n").parent
    assert [(p.source, p.target) for p in load_split("scan-simple", "test", folder)] == [("a", "B")]


def test_mistakes_are_named(tmp_path):
    for arguments, message in [
        (("scan", "train"), "Choose from: scan-simple"),
        (("scan-simple", "dev"), "Unknown split"),
        (("scan-mcd1", "train"), "Pass --data-dir"),
        (("scan-simple", "train", tmp_path), "tasks_train_simple.txt: no such file"),
    ]:
        with pytest.raises(InputError, match=message):
            load_split(*arguments)
