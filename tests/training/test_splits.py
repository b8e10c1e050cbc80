import pytest
from datasets import Dataset, DatasetDict

from syntax_models.data.pairs import Pair
from syntax_models.errors import InputError
from syntax_models.training.recipe import Recipe, builder
from syntax_models.training.recipe.builder import Draft, gather_settings
from syntax_models.training.splits import hold_out
from syntax_models.training.tasks import Choice
from syntax_models.training.tasks.pairs import PairTokenizerSettings
from tests.training.toy import PAIRS, TOY_TASK, write_pairs


def splits_of(recipe, datasets=None, **data):
    return Draft(gather_settings(recipe, {"data": data})).plan(datasets or {}, None)


@pytest.mark.parametrize("seed", range(5))
def test_holding_out_leaks_no_source_and_loses_no_word(seed):
    texts = [*PAIRS, *PAIRS, ("A b", "A B"), *[("jump", "JUMP")] * 3, ("a a a", "RARE")]
    pairs = [Pair(*text) for text in texts]
    train, held = hold_out(TOY_TASK, pairs, 40, seed, Recipe(tokenizer=PairTokenizerSettings()))
    assert 39 <= len(held) <= 40
    assert sorted(map(repr, train + held)) == sorted(map(repr, pairs))
    assert not {pair.source.lower() for pair in train} & {pair.source.lower() for pair in held}
    words = {word for pair in train for word in f"{pair.source} {pair.target}".split()}
    assert words == {word for text in texts for word in " ".join(text).split()}


def test_hold_out_and_subset_do_not_depend_on_the_run_seed(recipe):
    one, two = (splits_of(recipe | {"seed": seed}, subset=10).examples for seed in (1, 2))
    assert one == two
    assert [len(examples) for examples in one.values()] == [10, 3, 0]
    assert one["validation"] == splits_of(recipe).examples["validation"]
    assert one != splits_of(recipe, subset=10, seed=1).examples
    assert len(splits_of(recipe, max_validation_examples=2).examples["validation"]) == 2


def test_long_pairs_are_refused_or_counted(recipe, tmp_path):
    path = write_pairs(tmp_path / "long.tsv", [*PAIRS[:3], ("a", "A " * 7), ("a b c", "A B C")])
    with pytest.raises(InputError, match=r"long.tsv:5: .* 7 words.* 6 \(model.max_target_length\)"):
        splits_of(recipe, train_file=path)
    splits = splits_of(
        recipe, train_file=path, test_file=path, too_long="skip", max_source_length=2
    )
    assert splits.too_long == {"train": 2, "validation": 0, "test": 1}
    assert splits.notes[0].startswith("Left out 2 of 5 train examples")
    with pytest.raises(InputError, match="Every train example is too long"):
        splits_of(recipe, too_long="skip", max_source_length=1)


def test_only_training_pairs_are_doubled(recipe, tmp_path):
    texts = [("a", "A B"), ("a b", "A"), ("b a", "B A"), ("b", "B")]
    path = write_pairs(tmp_path / "short.tsv", texts)
    files = dict.fromkeys(["train_file", "validation_file", "test_file"], path)
    splits = splits_of(recipe, double_single_words=True, **files)
    train, validation, test = (
        [(pair.source, pair.target) for pair in pairs] for pairs in splits.examples.values()
    )
    assert train == [("a a", "A B A B"), ("a b a b", "A A"), ("b a", "B A"), ("b b", "B B")]
    assert validation == test == texts
    assert splits.notes == ["Doubled 3 training pairs with a one-word source or target."]
    with pytest.raises(InputError, match=r"short.tsv:3: the source has 4 words.* once doubled"):
        splits_of(recipe, double_single_words=True, max_source_length=3, **files)


@pytest.mark.parametrize(
    "tokenizer",
    [
        {"emphasis_separator": ";"},
        {"source_trees": True},
        {"feature_columns": [3]},
        {"target_units": "characters"},
    ],
)
def test_only_plain_words_are_doubled(recipe, tokenizer):
    with pytest.raises(InputError, match="double_single_words is for plain words"):
        splits_of(recipe | {"tokenizer": tokenizer}, double_single_words=True)


def test_own_data_is_never_tested_on_a_named_set(recipe):
    splits = splits_of(recipe, name="scan-simple")
    assert splits.examples["test"] == []
    assert "replaces scan-simple" in splits.notes[0]
    with pytest.raises(InputError, match="no training data"):
        splits_of(recipe, train_file=None)


def test_dataset_columns(recipe):
    dataset = Dataset.from_dict({"id": [7], "Source": ["a\xa0b"], "fr": ["null"]})
    splits = splits_of(recipe, {"train": dataset}, target_column="fr")
    assert splits.examples["train"] == [Pair("a b", "null", "train_dataset[0]", {"id": "7"})]


@pytest.mark.parametrize(
    ("dataset", "message"),
    [
        (Dataset.from_dict({"source": ["a"], "fr": ["b"]}), "set data.target_column"),
        (Dataset.from_dict({"source": ["a", None], "target": ["b", "c"]}), r"\[1\]: source"),
        (Dataset.from_dict({"source": ["a"], "target": [" "]}), r"\[0\]: target must be text"),
        (Dataset.from_dict({"source": [], "target": []}), "has no rows"),
        (DatasetDict(test=Dataset.from_dict({})), "has no split 'train'; it has: test"),
        ([{"source": "a", "target": "b"}], "not a list"),
    ],
)
def test_bad_datasets(recipe, dataset, message):
    with pytest.raises(InputError, match=message):
        splits_of(recipe, {"train": dataset})


def test_an_early_key_is_chosen_before_any_limit_is_checked(recipe, tmp_path, monkeypatch):
    seen = []

    def choose(train, validation, _):
        seen.append((len(train), len(validation)))
        return Choice(9, "to fit")

    monkeypatch.setattr(builder, "EARLY_KEYS", ("model.max_source_length",))
    monkeypatch.setitem(TOY_TASK.choosers, "model.max_source_length", choose)
    data = write_pairs(tmp_path / "long.tsv", [*PAIRS, ("a " * 9, "A")])
    splits = splits_of(recipe | {"model.max_source_length": "auto"}, train_file=data)
    assert seen == [(37, 0)]
    assert sum(map(len, splits.examples.values())) == 37 and splits.examples["validation"]
