"""Starting a run from a trained model: its new words, and how what it knows is kept.

In a small language, a new word starts as the old word that best explains its pairs: its stand-in.
The same pairs are rehearsed with old words in its place. Old weights learn slowly, or not at all.
"""

import hashlib
import json
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from itertools import product
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save
from torch import Tensor

from syntax_models.errors import InputError
from syntax_models.evaluation.rules import list_rules
from syntax_models.models.baselines.kneser_ney import KneserNeyModel
from syntax_models.models.common.growth import StandIn, grown, leading, vocabulary_sizes
from syntax_models.models.common.tokenization.vocabulary import FIRST_WORD
from syntax_models.pipelines.loading import load_model
from syntax_models.training.memory import check_fits
from syntax_models.training.recipe import Recipe
from syntax_models.training.recipe.choosers import ENOUGH_TO_COMPARE
from syntax_models.training.recipe.files import Settings
from syntax_models.training.tasks import Encoded, Task
from syntax_models.validation import checked

OLD_WEIGHTS_RATE = 0.2
# Each possible stand-in is tried on a few pairs, while the trials stay within a limit.
TRIAL_PAIRS, MOST_TRIALS = 8, 3000
# A new target word translates a new source word if they share this much of their pairs.
LEAST_OVERLAP = 0.5
REHEARSED_STAND_INS = 4
# Log-probabilities: of a pair that the model knows, and the least that one trial counts for.
KNOWN, HOPELESS = math.log(0.5), -100.0
BATCH_SIZE = 64


class Start:
    """The trained model that `init_from` names. `prepare` fits it to the new examples."""

    def __init__(self, given: Settings, output_dir: Path) -> None:
        setting, revision = given["init_from"], None
        if each := given.get("init_revision"):
            revision = checked(f"{each.origin}: init_revision", each.value, str | None, each.text)
        self.name = checked(f"{setting.origin}: init_from", setting.value, str, setting.text)
        if Path(self.name).expanduser().resolve() == output_dir.resolve():
            raise InputError(f"{self.name}: the run would replace it; choose another --output-dir")
        self.model, self.tokenizer = load_model(self.name, revision)
        if isinstance(self.model, KneserNeyModel):
            raise InputError(f"{self.name}: is counted and not trained, so train on all the text")
        self.notes: list[str] = []
        self._stand_ins: tuple[StandIn, ...] = ()

    def fingerprint(self) -> str:
        weights = save({name: each.clone() for name, each in self.model.state_dict().items()})
        words = json.dumps(self.tokenizer.get_vocab(), sort_keys=True).encode()
        return hashlib.sha256(weights + words).hexdigest()

    def prepare(self, task: Task, recipe: Recipe, train: Sequence[Any]) -> list[Encoded]:
        """Grow the tokenizer. Returns the encoded examples, and then those to rehearse."""
        old, tokenizer = self.model.config, self.tokenizer
        self._rules = list_rules(self.model, tokenizer) if hasattr(self.model, "align") else None
        self._task, self._config = task, deepcopy(old)
        self._config.update(recipe.model_settings | {"name_or_path": ""})
        if reason := self.model.fixed_vocabulary():
            self.notes.append(f"Starting from {self.name}. Its vocabulary is kept: {reason}.")
        else:
            self._config.update(task.grow_tokenizer(tokenizer, train, recipe))
            sizes = vocabulary_sizes(self._config).items()
            listed = ", ".join(f"{key} {getattr(old, key):,} to {n:,}" for key, n in sizes)
            self.notes.append(f"Starting from {self.name}, with the new words: {listed}.")
        check_fits(task.model_class, self._config)
        tokenizer.take_limits(self._config.to_dict())
        self._examples = task.encode(tokenizer, train)
        self._rate = OLD_WEIGHTS_RATE
        rehearsed = self._study_new_words() if hasattr(old, "source_vocab_size") else []
        if recipe.old_weights_rate is not None:
            self._rate = recipe.old_weights_rate
        self.notes.append(
            f"Old weights learn at {self._rate:g} of the learning rate (old_weights_rate)."
        )
        if self._rate and not rehearsed:
            self.notes.append(
                "It can forget what this data does not show, so mix in some old data."
            )
        return [*self._examples, *rehearsed]

    def build_model(self) -> Any:
        model = grown(self.model, deepcopy(self._config), self._stand_ins)
        model.observe_more_data(self._examples, self.model.config)
        return model

    @contextmanager
    def slowing_old_weights(self, model: Any) -> Iterator[None]:
        """Around a step. An optimiser has one rate for a whole tensor, old rows and new alike."""
        weights = dict(model.named_parameters())
        old = [
            weights[name].detach()[leading(each.shape)]
            for name, each in self.model.named_parameters()
        ]
        before = [each.clone() for each in old]
        yield
        for now, then in zip(old, before, strict=True):
            now.copy_(then.lerp_(now, self._rate))

    def finish(self, model: Any, validation: Sequence[Any]) -> None:
        """Keep what was recorded of the old data, where the new data is too little to redo it."""
        calibration = getattr(self.model.config, "calibration", None)
        if calibration and len(validation) < ENOUGH_TO_COMPARE:
            model.config.calibration = calibration
        for part, entries in (self._rules or {}).items():
            seen = {entry["source"] for entry in model.rule_table[part]}
            model.rule_table[part] += [entry for entry in entries if entry["source"] not in seen]

    def _study_new_words(self) -> list[Encoded]:
        """Choose the stand-ins and the old weights' rate. Returns the pairs to rehearse."""
        model, old = grown(self.model, deepcopy(self._config)).eval(), self.model.config
        sources = _rows_by_word(self._examples, "input_ids", old.source_vocab_size)
        targets = _rows_by_word(self._examples, "labels", old.target_vocab_size)
        targets = {w: rows for w, rows in targets.items() if w < self._config.target_vocab_size}
        if sources and model.words_are_independent():
            with_new_words = set().union(*sources.values())
            others = [e for row, e in enumerate(self._examples) if row not in with_new_words]
            if (self._scores(model, others) > KNOWN).all():
                self._rate = 0.0
        # With a pretrained encoder, swapping ids would not swap the words.
        rankings = [] if "piece_ids" in self._examples[0] else self._rank(model, sources, targets)
        self._stand_ins = tuple(ranking[0] for ranking in rankings)
        for each in self._stand_ins:
            new, like = self.tokenizer.convert_ids_to_tokens([each.source, each.old_source])
            self.notes.append(f"{new!r} starts as {like!r}, which best explains its pairs.")
        rows = sorted(set().union(*(sources[each.source] for each in self._stand_ins)))
        swapped = [
            _with_stand_ins(self._examples[row], stand_ins)
            for stand_ins in zip(*rankings, strict=False)
            for row in rows
        ]
        scores = self._scores(model, swapped)
        return [example for example, score in zip(swapped, scores, strict=True) if score > KNOWN]

    def _rank(
        self, model: Any, sources: dict[int, set[int]], targets: dict[int, set[int]]
    ) -> list[list[StandIn]]:
        """The best stand-ins of each new source word that can be afforded, commonest first."""
        old, trials = self.model.config, 0
        old_sources = range(FIRST_WORD, old.source_vocab_size)
        rankings: list[list[StandIn]] = []
        for word, rows in sorted(sources.items(), key=lambda item: -len(item[1])):
            overlaps = {w: len(rows & own) / len(rows | own) for w, own in targets.items()}
            target = max(overlaps, key=overlaps.__getitem__, default=None)
            old_targets: Sequence[int | None] = range(FIRST_WORD, old.target_vocab_size)
            if target is None or overlaps[target] < LEAST_OVERLAP:
                target, old_targets = None, [None]
            # Pairs with the fewest other new words say the most about this one.
            examples = sorted(
                (self._examples[row] for row in sorted(rows)),
                key=lambda e: len(sources.keys() & e["input_ids"]),
            )[:TRIAL_PAIRS]
            cost = len(old_sources) * len(old_targets) * TRIAL_PAIRS
            if not cost or (trials := trials + cost) > MOST_TRIALS:
                break
            options = [StandIn(word, s, target, t) for s, t in product(old_sources, old_targets)]
            chosen = [ranking[0] for ranking in rankings]
            tried = [_with_stand_ins(e, [*chosen, each]) for each in options for e in examples]
            totals = self._scores(model, tried).clamp(min=HOPELESS).view(len(options), -1).sum(1)
            best = totals.argsort(descending=True, stable=True)[:REHEARSED_STAND_INS]
            rankings.append([options[index] for index in best])
        return rankings

    @torch.no_grad()
    def _scores(self, model: Any, examples: Sequence[Encoded]) -> Tensor:
        parts = (examples[i : i + BATCH_SIZE] for i in range(0, len(examples), BATCH_SIZE))
        scores = [model(**self._task.collate(part)).log_likelihood for part in parts]
        return torch.cat([torch.zeros(0), *scores])


def _rows_by_word(examples: Sequence[Encoded], column: str, first: int) -> dict[int, set[int]]:
    """The examples that hold each id from `first` on."""
    rows = defaultdict(set)
    for row, example in enumerate(examples):
        for word in example[column]:
            if word >= first:
                rows[word].add(row)
    return dict(rows)


def _with_stand_ins(example: Encoded, stand_ins: Sequence[StandIn]) -> Encoded:
    swaps: dict[str, dict[Any, Any]] = {
        "input_ids": {each.source: each.old_source for each in stand_ins},
        "labels": {each.target: each.old_target for each in stand_ins},
    }
    return example | {name: [own.get(w, w) for w in example[name]] for name, own in swaps.items()}
