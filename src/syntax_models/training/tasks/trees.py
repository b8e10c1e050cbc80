"""Training on sentences with their trees. Models that read no trees use the words alone."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar

from torch import Tensor

from syntax_models.data.treebanks import (
    TREE_COLUMN,
    TREEBANKS,
    Sentence,
    load_treebank,
    read_treebank,
)
from syntax_models.errors import InputError
from syntax_models.evaluation import sentences as scoring
from syntax_models.evaluation.sentences import DEFAULT_SAMPLES, evaluate_sentences
from syntax_models.models.sivae.bag.lexicon import learn_lexicon
from syntax_models.models.sivae.tokenization_sivae import SIVAETokenizer
from syntax_models.training.recipe import DataSettings, Recipe
from syntax_models.training.tasks import Encoded, Evaluation, Metrics, Task
from syntax_models.trees.linear import template_of, tree_symbols
from syntax_models.validation import Count

SHOWN_SAMPLES = 3
MOST_COPIES = 4
_VALIDATED = ("examples", "reconstruction_perplexity", "sentence_kl", "tree_kl", "active_units")


@dataclass(frozen=True, kw_only=True)
class TreeTokenizerSettings:
    min_count: Count = 1
    lowercase: bool = False


@dataclass(frozen=True, kw_only=True)
class TreeDataSettings(DataSettings):
    respell: bool = True


class TreeTask(Task[Sentence]):
    data_settings: ClassVar[type[DataSettings]] = TreeDataSettings
    tokenizer_settings = TreeTokenizerSettings
    datasets = TREEBANKS
    validation_metrics = ("perplexity", "reconstruction_perplexity")
    derived_fields: ClassVar[tuple[str, ...]] = ("vocab_size", "tree_vocab_size", "lexicon")

    def read_named(self, split: str, recipe: Recipe, data_dir: Path | None) -> list[Sentence]:
        return load_treebank(recipe.data.name, split, data_dir, recipe.data.respell)

    def read_file(self, split: str, recipe: Recipe) -> list[Sentence]:
        path = getattr(recipe.data, f"{split}_file")
        return read_treebank(path, encoding=recipe.data.encoding, respelt=recipe.data.respell)

    def read_dataset(self, dataset: Any, name: str, recipe: Recipe) -> list[Sentence]:
        columns = dataset.column_names
        column = next((each for each in columns if each.casefold() == TREE_COLUMN), None)
        if column is None:
            raise InputError(f"{name} needs a column {TREE_COLUMN!r}; it has: {', '.join(columns)}")
        sentences = []
        for index, tree in enumerate(dataset[column]):
            if not isinstance(tree, str):
                raise InputError(f"{name}[{index}]: {column} must be text, not {tree!r}")
            sentences.append(Sentence.from_tree(tree, f"{name}[{index}]", recipe.data.respell))
        return sentences

    def length_check(self, split: str, recipe: Recipe) -> Callable[[Sentence], str | None]:
        config = self.config_class(**recipe.model_settings)
        return lambda sentence: scoring.too_long(config, sentence)

    def group(self, example: Sentence) -> Hashable:
        return " ".join(example.words).casefold()

    def words(self, example: Sentence) -> set[Hashable]:
        # Only labels: holding out just the sentences with no rare word would flatter the model.
        return set(tree_symbols(example.tree))

    def content(self, example: Sentence) -> Any:
        return example.tree

    def build_tokenizer(self, examples: Sequence[Sentence], recipe: Recipe) -> Any:
        texts, options = [" ".join(each.words) for each in examples], asdict(recipe.tokenizer)
        if issubclass(self.tokenizer_class, SIVAETokenizer):
            trees = (tree_symbols(each.tree) for each in examples)
            tokenizer = self.tokenizer_class.from_trees(texts, trees, **options)
            if (config := self.config_class(**recipe.model_settings)).bag:
                tokenizer.lexicon = learn_lexicon((e.tree for e in examples), tokenizer, config)
            return tokenizer
        return self.tokenizer_class.from_sentences(texts, **options)

    def grow_tokenizer(
        self, tokenizer: Any, examples: Sequence[Sentence], recipe: Recipe
    ) -> dict[str, Any]:
        texts = (" ".join(each.words) for each in examples)
        tokenizer.add_sentences(texts, min_count=recipe.tokenizer.min_count)
        return {"vocab_size": tokenizer.vocab_size}

    def build_config(self, tokenizer: Any, recipe: Recipe) -> Any:
        names = [name for name in self.derived_fields if hasattr(self.config_class, name)]
        sizes = {name: getattr(tokenizer, name) for name in names}
        return self.config_class(**sizes, **recipe.model_settings)

    def encode(self, tokenizer: Any, examples: Sequence[Sentence]) -> list[Encoded]:
        encoded = scoring.encode_sentences(tokenizer, examples)
        if getattr(tokenizer, "lexicon", None) is None:
            return encoded
        # A model with a bag is asked for rare templates far more often than text has them.
        counts = tokenizer.templates
        most = max(counts.values())
        rarities = (most / counts.get(template_of(each.tree), 1) for each in examples)
        copies = (min(MOST_COPIES, round(rarity ** (1 / 3))) for rarity in rarities)
        return [row for row, count in zip(encoded, copies, strict=True) for _ in range(count)]

    def length(self, encoded: Encoded) -> int:
        return scoring.length_key(encoded)

    def collate(self, batch: Sequence[Encoded]) -> dict[str, Tensor]:
        return scoring.collate_sentences(batch)

    def validate(
        self, model: Any, tokenizer: Any, examples: Sequence[Sentence], recipe: Recipe
    ) -> Metrics:
        """From one draw a sentence, so `perplexity` is the ELBO's."""
        metrics = evaluate_sentences(model, tokenizer, examples, samples=1)
        shown = {name: metrics[name] for name in _VALIDATED if name in metrics}
        return {"perplexity": metrics["elbo_perplexity"], **shown}

    def rank(self, metrics: Metrics, recipe: Recipe) -> list[float]:
        return [metrics[recipe.validation_metric]]

    def evaluate(
        self,
        model: Any,
        tokenizer: Any,
        examples: Sequence[Sentence],
        progress: Callable[[float], None],
    ) -> Evaluation:
        # A decoder that sees the sentence's words gives no bound for more draws to tighten.
        draws = 1 if getattr(model.config, "bag", False) else DEFAULT_SAMPLES
        metrics = evaluate_sentences(model, tokenizer, examples, samples=draws, progress=progress)
        drawn = model.sample(SHOWN_SAMPLES)
        texts = tokenizer.batch_decode(drawn["sequences"], skip_special_tokens=True)
        outputs = [{"sample": text} for text in texts]
        for output, tree in zip(outputs, drawn.get("tree_sequences", ()), strict=False):
            output["tree"] = tokenizer.decode_tree(tree)
        return Evaluation(metrics, outputs)
