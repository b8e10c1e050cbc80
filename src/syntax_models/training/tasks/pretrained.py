"""Fine-tuning a pretrained encoder-decoder on pairs."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from syntax_models.data.pairs import Pair
from syntax_models.errors import InputError
from syntax_models.models.baselines.modeling_pretrained import (
    PretrainedSeq2SeqForConditionalGeneration,
    describe_network,
)
from syntax_models.models.baselines.tokenization_pretrained import PretrainedSeq2SeqTokenizer
from syntax_models.models.common.tokenization.pairs import Seq2SeqTokenizer
from syntax_models.pipelines.loading import load_model
from syntax_models.training.recipe import Recipe
from syntax_models.training.recipe.choosers import PAIR_CHOOSERS
from syntax_models.training.tasks import Choice, Encoded, Task
from syntax_models.training.tasks.pairs import PairTask


class PretrainedPairTask(PairTask):
    derived_fields = (
        *PairTask.derived_fields,
        *("pretrained_revision", "pretrained_config", "base_ids", "hidden_size", "layers"),
    )

    def __init__(self) -> None:
        unused = ("tokenizer.joint", "tokenizer.min_count")
        choosers = {key: chooser for key, chooser in PAIR_CHOOSERS.items() if key not in unused}
        choosers["generation.max_length"] = self._choose_max_length
        model_class = PretrainedSeq2SeqForConditionalGeneration
        super().__init__(model_class, PretrainedSeq2SeqTokenizer, choosers)

    def with_defaults(self, recipe: Recipe) -> Recipe:
        """Emphasis reaches this model as text, so it has no `marked_words`."""
        return Task.with_defaults(self, recipe)

    def check(self, recipe: Recipe) -> None:
        if recipe.tokenizer.joint or recipe.tokenizer.min_count > 1:
            name = "joint" if recipe.tokenizer.joint else "min_count"
            raise InputError(f"{name} has no effect, since the vocabulary is the pretrained one")
        super().check(recipe)

    def prepare(self, examples: list[Pair], recipe: Recipe) -> list[Pair]:
        return Seq2SeqTokenizer.from_texts([], [], **asdict(recipe.tokenizer)).read_pairs(examples)

    def doubts(self, examples: Sequence[Pair], recipe: Recipe) -> list[str]:
        """None, since pieces can spell a word that training lacks."""
        return []

    def build_tokenizer(self, examples: Sequence[Pair], recipe: Recipe) -> Any:
        return self.tokenizer_class.from_texts(
            [pair.source for pair in examples],
            [pair.target for pair in examples],
            pretrained_model=recipe.model["pretrained_model"],
            **asdict(recipe.tokenizer),
        )

    def build_config(self, tokenizer: Any, recipe: Recipe) -> Any:
        return self.config_class(
            target_vocab_size=tokenizer.target_vocab_size,
            base_ids=tokenizer.base_ids,
            **describe_network(recipe.model["pretrained_model"]),
            **recipe.model_settings,
        )

    def encode(self, tokenizer: Any, examples: Sequence[Pair]) -> list[Encoded]:
        """With `init_from` the pieces are an earlier run's, and may not spell the new targets."""
        encoded = super().encode(tokenizer, examples)
        for pair, row in zip(examples, encoded, strict=True):
            if tokenizer.unk_token_id in row["labels"]:
                words = ", ".join(map(repr, tokenizer.unknown_words(pair.target, target=True)))
                raise InputError(
                    f"{pair.origin}: the model has no pieces to write {words}, and gains them only "
                    "in its first run; train on all the pairs without --init-from"
                )
        return encoded

    def _choose_max_length(
        self, train: Sequence[Pair], validation: Sequence[Pair], recipe: Recipe
    ) -> Choice:
        targets = [pair.target for pair in (*train, *validation)]
        start, revision = recipe.init_from, recipe.init_revision
        tokenizer = load_model(start, revision)[1] if start else self.build_tokenizer(train, recipe)
        longest = max(map(len, tokenizer(text_target=targets)["input_ids"]))
        return Choice(2 * longest, f"twice the longest target, which has {longest} pieces")
