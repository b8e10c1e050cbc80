"""The Neural QCFG of Kim (2021): a source parser, a tree encoder and a target grammar."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import GenerationConfig

from syntax_models.charts.backend import at_least_float32
from syntax_models.charts.source import Tree
from syntax_models.errors import InputError
from syntax_models.models.common import hub
from syntax_models.models.common.generation_arguments import beam_width
from syntax_models.models.common.growth import StandIn
from syntax_models.models.common.modeling import (
    GenerationOutput,
    LikelihoodOutput,
    RankedOutput,
    SyntaxModel,
)
from syntax_models.models.common.tokenization.vocabulary import PAD
from syntax_models.models.qcfg import induced
from syntax_models.models.qcfg.compositional_rules import CompositionalRules
from syntax_models.models.qcfg.configuration_qcfg import QCFGConfig
from syntax_models.models.qcfg.encoders import NearestWords, TreeEncoder
from syntax_models.models.qcfg.forest import (
    Column,
    Forest,
    Source,
    Words,
    read_sources,
    read_targets,
)
from syntax_models.models.qcfg.generation_qcfg import QCFGGenerationSettings, decode
from syntax_models.models.qcfg.parsers import (
    PrecedenceParser,
    SourceParser,
    mean_reward,
    parser_objective,
)
from syntax_models.models.qcfg.priors import BorrowedSyntax, LexiconPrior
from syntax_models.models.qcfg.rules import Rules
from syntax_models.models.qcfg.spans import SpanModel, ranked
from syntax_models.models.qcfg.spans.shape import Reader
from syntax_models.models.qcfg.target_grammar import Constituent, Derivation, TargetGrammar

Pieces = Int[Tensor, "batch length pieces"]

RULES_NAME = "rules.json"
NEW_WORD_COST = 20.0  # In nats, in the source parser.
HYPOTHESES_AT_ONCE = 256
PARSERS = {"pcfg": SourceParser, "precedence": PrecedenceParser}
ENCODERS = {"tree_lstm": TreeEncoder, "nearest_words": NearestWords}


class QCFGForConditionalGeneration(SyntaxModel):
    """Every method takes the tokenizer's columns.

    `copy_ids` gives each source word's target id, `marks` is 1 on emphasised words, and
    `split_depths` gives a source's own tree in place of the parser's.
    """

    config: QCFGConfig
    generation_settings = QCFGGenerationSettings
    prefers_cpu = True  # Its charts run there, between many small products.

    def __init__(self, config: QCFGConfig) -> None:
        super().__init__(config)
        self.rule_table: dict[str, Any] | None = None
        """The rules and word translations that it used on its training data, if recorded."""
        self.spans = SpanModel(config) if config.parser == "spans" else None
        if self.spans is None:
            self.parser: nn.Module = PARSERS[config.parser](config)
            self.encoder: nn.Module = ENCODERS[config.encoder](config)
            compositional = config.rule_constraint == "compositional"
            self.rules: nn.Module = CompositionalRules(config) if compositional else Rules(config)
        self.lexicon = LexiconPrior(config) if config.lexicon_prior and not self.spans else None
        # Checkpoints store it under this name.
        self.loans = BorrowedSyntax(config) if config.borrow_syntax and not self.spans else None
        self.post_init()
        if self.spans is not None:
            self.generation_config.update(num_beams=8, rank_by="total")
            if self.spans.encoder is not None:
                self.spans.encoder.load_pretrained()

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        loaded = super().from_pretrained(pretrained_model_name_or_path, *args, **kwargs)
        if pretrained_model_name_or_path is not None:
            model = loaded[0] if isinstance(loaded, tuple) else loaded
            where = str(pretrained_model_name_or_path), RULES_NAME, hub.download_options(kwargs)
            model.rule_table = hub.read_json(*where)
        return loaded

    def save_pretrained(self, save_directory: Any, *args: Any, **kwargs: Any) -> None:
        super().save_pretrained(save_directory, *args, **kwargs)
        path = Path(save_directory, RULES_NAME)
        if self.rule_table is None:
            path.unlink(missing_ok=True)
        else:
            path.write_text(json.dumps(self.rule_table, ensure_ascii=False), encoding="utf-8")

    def get_input_embeddings(self) -> nn.Module:
        return super().get_input_embeddings() if self.spans else cast(nn.Module, self.encoder.words)

    def clipping_groups(self) -> list[list[nn.Parameter]]:
        if spans := self.spans:
            parts = [*spans.experts, *filter(None, (spans.reverse, spans.encoder))]
        else:
            parts = [self.parser, self.encoder, self.rules]
        return [list(part.parameters()) for part in parts]

    def slow_parameters(self) -> list[nn.Parameter]:
        return list(self.spans.encoder.parameters()) if self.spans and self.spans.encoder else []

    def observe_training_data(self, examples: Sequence[Mapping[str, Any]]) -> None:
        for part in (self.lexicon, self.loans):
            if part is not None:
                part.observe(examples)
        self._observe_pairs(examples)

    def observe_more_data(self, examples: Sequence[Mapping[str, Any]], old_config: Any) -> None:
        if self.lexicon is not None:
            self.lexicon.observe_more(examples, old_config)
        self._observe_pairs(examples)

    def start_new_words(self, old_config: Any, stand_ins: Sequence[StandIn]) -> None:
        if self.spans is None and isinstance(self.parser, SourceParser):
            # So that old sentences keep their trees. A word's own bias decides no tree.
            biases = self.parser.get_parameter("words.1.bias")
            biases[old_config.source_vocab_size :] -= NEW_WORD_COST
        if self.loans is not None:
            for each in stand_ins:
                self.loans.lenders[each.source] = self.loans.lenders[each.old_source]

    def words_are_independent(self) -> bool:
        return self.spans is None and isinstance(self.rules, CompositionalRules)

    def _observe_pairs(self, examples: Sequence[Mapping[str, Any]]) -> None:
        if self.spans is None and not self.config.induced_rules:
            return
        sources, targets = [], []
        for example in examples:
            columns = {name: torch.tensor([ids]) for name, ids in example.items()}
            targets += read_targets(self.config, columns.pop("labels"))
            sources += self._read(**columns)
        if self.spans is not None:
            self.spans.observe(sources, targets)
        if self.config.induced_rules:
            induced.learn(self.config, sources, targets)

    def forward(
        self,
        input_ids: Column,
        attention_mask: Column | None = None,
        labels: Column | None = None,
        copy_ids: Column | None = None,
        marks: Column | None = None,
        split_depths: Column | None = None,
        word_shapes: Column | None = None,
        piece_ids: Pieces | None = None,
    ) -> LikelihoodOutput:
        """log p(target | source tree): the best tree's, or in training the sampled trees' mean.

        The span grammar gives log p(target | source) instead, as the mean over its experts.
        A pair that cannot be derived scores -inf, and adds nothing to the loss.
        """
        if labels is None:
            raise InputError("a QCFG scores whole targets: pass labels, or call generate()")
        columns = copy_ids, marks, split_depths, word_shapes, piece_ids
        sources = self._read(input_ids, attention_mask, *columns)
        targets = read_targets(self.config, labels)
        ruled = [{}] * len(sources) if self.training else induced.answers(self.config, sources)
        given = [own.get(target) for own, target in zip(ruled, targets, strict=True)]
        targets = [() if each else target for each, target in zip(given, targets, strict=True)]
        if self.spans is not None:
            scores, other_terms = self._summed_scores(self.spans, sources, targets)
        elif self.training:
            scores, other_terms = self._sampled_scores(sources, targets)
            if isinstance(self.encoder, NearestWords):
                penalty = self.config.syntax_penalty * self.encoder.size(sources)
                other_terms = other_terms - penalty
        else:
            trees = {row: [tree] for row, tree in self._best_trees(sources).items()}
            scores, other_terms = self._scores(sources, targets, trees)[:, 0], 0.0
        if any(ruled):
            scores = torch.maximum(
                scores + scores.new_tensor([math.log(induced.FALLBACK) * bool(r) for r in ruled]),
                scores.new_tensor([each.score if each else -math.inf for each in given]),
            )
        total = scores.masked_fill(scores.isneginf(), 0.0).sum() + other_terms
        return LikelihoodOutput(loss=-total / max(1, len(sources)), log_likelihood=scores.detach())

    @torch.no_grad()
    def generate(
        self,
        input_ids: Column,
        attention_mask: Column | None = None,
        copy_ids: Column | None = None,
        marks: Column | None = None,
        split_depths: Column | None = None,
        word_shapes: Column | None = None,
        piece_ids: Pieces | None = None,
        *,
        generation_config: GenerationConfig | None = None,
        num_return_sequences: int = 1,
        return_dict_in_generate: bool = False,
        **settings: Any,
    ) -> Int[Tensor, "results length"] | GenerationOutput:
        """The best distinct targets among sampled derivations; see `QCFGGenerationSettings`.

        Each source has `num_return_sequences` rows. One with no result is all padding, and
        scores -inf.
        """
        chosen = self.resolve_generation(generation_config, settings)
        chosen = replace(
            chosen,
            num_samples=max(chosen.num_samples, num_return_sequences),
            max_length=min(chosen.max_length, self.config.max_target_length),
        )
        columns = copy_ids, marks, split_depths, word_shapes, piece_ids
        sources = self._read(input_ids, attention_mask, *columns)
        nothing: tuple[Words, float, float] = (PAD,), -torch.inf, 0.0
        results = [nothing] * (len(sources) * num_return_sequences)
        ruled = induced.answers(self.config, sources)
        rest = [row for row, own in enumerate(ruled) if not own]
        decoded = self._decode([sources[row] for row in rest], chosen, num_return_sequences)
        by_row = {rest[place]: found for place, found in decoded.items()}
        for row, own in enumerate(ruled):
            found = by_row.get(row) or [
                (words, *own[words][:2]) for words in own if len(words) <= chosen.max_length
            ]
            first, found = row * num_return_sequences, found[:num_return_sequences]
            results[first : first + len(found)] = found
        rows = [torch.tensor(words) for words, _, _ in results]
        sequences = pad_sequence(rows, True, PAD).to(input_ids.device) if rows else input_ids
        numbers = torch.tensor([result[1:] for result in results], device=input_ids.device)
        output = RankedOutput(sequences, *numbers.view(-1, 2).T)
        return output if return_dict_in_generate else sequences

    def _decode(
        self, sources: list[Source], settings: QCFGGenerationSettings, count: int
    ) -> dict[int, list[tuple[Words, float, float]]]:
        """By row: targets with their scores and beliefs, best first."""
        rows = [row for row, source in enumerate(sources) if source.words]
        if self.spans is not None:
            # The memory of a search grows with its sources times its beams.
            size = max(1, HYPOTHESES_AT_ONCE // beam_width(settings.num_beams, count))
            parts = ([sources[r] for r in rows[i : i + size]] for i in range(0, len(rows), size))
            found = (
                each for part in parts for each in self.spans.candidates(part, settings, count)
            )
            return {row: ranked(each, settings) for row, each in zip(rows, found, strict=True)}
        if settings.num_beams > 1:
            raise InputError(
                "this grammar samples, so num_beams can only be 1; it takes num_samples"
            )
        if not rows:
            return {}
        forest, reader = self._forest(sources), Reader(0, self.config.brackets or ())
        roots = [forest.add_root(row, tree) for row, tree in self._best_trees(sources).items()]
        seeds = [sources[row].seed(settings.seed) for row in rows]
        best = decode(self.grammar(forest), roots, seeds, settings, count, reader.is_balanced)
        return {
            row: [(words, score, math.exp(score)) for words, score in own]
            for row, own in zip(rows, best, strict=True)
        }

    @torch.no_grad()
    def align(self, labels: Column, **columns: Column) -> list[Derivation | None]:
        """Each pair's best source tree and best derivation from it; None if there is none."""
        sources, targets = self._read(**columns), read_targets(self.config, labels)
        derivations: list[Derivation | None] = [None] * len(sources)
        for row, own in enumerate(induced.answers(self.config, sources)):
            if each := own.get(targets[row]):
                derivations[row], targets[row] = induced.derivation(each.tree, sources[row]), ()
        if self.spans is not None:
            if rows := [row for row, source in enumerate(sources) if source.words and targets[row]]:
                found = self.spans.derivations(
                    [sources[r] for r in rows], [targets[r] for r in rows]
                )
                for row, derivation in zip(rows, found, strict=True):
                    derivations[row] = derivation
            return derivations
        for row, tree in self._best_trees(sources).items():
            # A node must stand for one span here, so equal words stay apart.
            forest = Forest(sources, in_context=True)
            nodes = forest.add(row, tree)
            queries = [(targets[row], [nodes[0, len(tree) + 1]])]
            if targets[row] and (steps := self.grammar(forest).best_derivations(queries)[0]):
                spans = sorted(nodes, key=lambda span: (span[1], -span[0]))
                index = {nodes[span]: rank for rank, span in enumerate(spans)}
                parts = [self._constituent(*step._replace(node=index[step.node])) for step in steps]
                derivations[row] = Derivation(spans, parts)
        return derivations

    def grammar(self, forest: Forest) -> TargetGrammar:
        grammar = self.rules(self.encoder(forest), forest)
        if self.lexicon is None:
            return grammar
        words = torch.as_tensor(forest.leaf_words()[grammar.emission_row >= 0], device=self.device)
        return replace(grammar, emissions=self.lexicon(grammar.emissions, words))

    def _read(self, *columns: Any, **named: Column) -> list[Source]:
        sources = read_sources(self.config, *columns, **named)
        return sources if self.loans is None else self.loans(sources)

    def _forest(self, sources: list[Source]) -> Forest:
        return Forest(sources, in_context=self.config.bilstm)

    def _constituent(self, start: int, end: int, node: int, state: int) -> Constituent:
        preterminal = state >= self.config.nonterminals
        count = self.config.preterminals if preterminal else self.config.nonterminals
        state -= self.config.nonterminals * preterminal
        return Constituent(
            start, end, node, state, preterminal, self.config.copy and state == count - 1
        )

    @torch.no_grad()
    def _best_trees(self, sources: list[Source]) -> dict[int, Tree]:
        """By row; an empty source has no tree."""
        latent = [source.syntax for source in sources if source.tree is None]
        parsed = iter(self.parser(latent).best_trees() if latent else ())
        return {
            row: next(parsed) if source.tree is None else source.tree
            for row, source in enumerate(sources)
            if source.words
        }

    def _scores(
        self, sources: list[Source], targets: list[Words], trees: dict[int, list[Tree]]
    ) -> Float[Tensor, "batch trees"]:
        """log p(target | tree) for as many trees of each given row; -inf for the other rows."""
        count = max(map(len, trees.values()), default=1)
        like = at_least_float32(next(self.parameters()))
        scores = like.new_full((len(sources), count), -torch.inf)
        rows = [row for row in trees if targets[row]]
        if not rows:
            return scores + 0 * like.sum()  # So that the loss can still be differentiated.
        forest = self._forest(sources)
        # All first trees, then all second trees: the nodes that only a baseline has come last.
        roots = [[forest.add_root(row, trees[row][rank]) for row in rows] for rank in range(count)]
        queries = [(targets[row], list(own)) for row, *own in zip(rows, *roots, strict=True)]
        found = self.grammar(forest).score(queries).view(-1, count)
        return scores.index_copy(0, torch.tensor(rows, device=scores.device), found)

    def _summed_scores(
        self, spans: SpanModel, sources: list[Source], targets: list[Words]
    ) -> tuple[Float[Tensor, " batch"], Float[Tensor, ""] | float]:
        like = at_least_float32(next(spans.experts.parameters()))
        scores = like.new_full((len(sources),), -torch.inf)
        rows = [row for row, source in enumerate(sources) if source.words and targets[row]]
        if not rows:
            return scores, 0 * like.sum()  # So that the loss can still be differentiated.
        found, rest = spans([sources[row] for row in rows], [targets[row] for row in rows])
        return scores.index_copy(0, torch.tensor(rows, device=scores.device), found), rest

    def _sampled_scores(
        self, sources: list[Source], targets: list[Words]
    ) -> tuple[Float[Tensor, " batch"], Float[Tensor, ""] | float]:
        """Each pair's mean score over sampled trees, and the parser's part of the objective."""
        count, seed = self.config.tree_samples, int(torch.randint(2**31, ()))
        trees = {
            row: [source.tree] * max(count, 2)
            for row, source in enumerate(sources)
            if source.words and source.tree is not None
        }
        latent = [row for row, source in enumerate(sources) if source.tree is None]
        if not latent:
            return mean_reward(self._scores(sources, targets, trees)[:, :count]), 0.0
        parses = self.parser([sources[row].syntax for row in latent])
        samples = parses.sample_trees(count, [sources[row].seed(seed) for row in latent])
        trees |= zip(latent, samples, strict=True)
        if count == 1:  # With no other sample to compare with, the baseline is the best tree.
            for row, best in zip(latent, parses.best_trees(), strict=True):
                trees[row] = [*trees[row], best]
        scores = self._scores(sources, targets, trees)
        return mean_reward(scores[:, :count]), parser_objective(parses, samples, scores[latent])
