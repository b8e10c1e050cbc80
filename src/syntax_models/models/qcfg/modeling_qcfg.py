"""The Neural QCFG of Kim (2021): a source parser, a tree encoder and a target grammar."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import GenerationConfig

from syntax_models.charts.backend import at_least_float32
from syntax_models.charts.source import Tree
from syntax_models.errors import InputError
from syntax_models.models.common.modeling import GenerationOutput, LikelihoodOutput, SyntaxModel
from syntax_models.models.common.tokenization.vocabulary import PAD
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
from syntax_models.models.qcfg.target_grammar import Constituent, Derivation, TargetGrammar

PARSERS = {"pcfg": SourceParser, "precedence": PrecedenceParser}
ENCODERS = {"tree_lstm": TreeEncoder, "nearest_words": NearestWords}


class QCFGForConditionalGeneration(SyntaxModel):
    """Every method takes the tokenizer's columns.

    `copy_ids` gives each source word's target id, `marks` is 1 on emphasised words, and
    `split_depths` gives a source's own tree in place of the parser's.
    """

    config: QCFGConfig
    generation_settings = QCFGGenerationSettings

    def __init__(self, config: QCFGConfig) -> None:
        super().__init__(config)
        self.parser: nn.Module = PARSERS[config.parser](config)
        self.encoder: nn.Module = ENCODERS[config.encoder](config)
        compositional = config.rule_constraint == "compositional"
        self.rules: nn.Module = CompositionalRules(config) if compositional else Rules(config)
        self.lexicon = LexiconPrior(config) if config.lexicon_prior else None
        # Checkpoints store it under this name.
        self.loans = BorrowedSyntax(config) if config.borrow_syntax else None
        self.post_init()

    def clipping_groups(self) -> list[list[nn.Parameter]]:
        return [list(part.parameters()) for part in (self.parser, self.encoder, self.rules)]

    def observe_training_data(self, examples: Sequence[Mapping[str, Any]]) -> None:
        for part in (self.lexicon, self.loans):
            if part is not None:
                part.observe(examples)

    def forward(
        self,
        input_ids: Column,
        attention_mask: Column | None = None,
        labels: Column | None = None,
        copy_ids: Column | None = None,
        marks: Column | None = None,
        split_depths: Column | None = None,
    ) -> LikelihoodOutput:
        """log p(target | source tree): the best tree's, or in training the sampled trees' mean.

        A pair that cannot be derived scores -inf, and adds nothing to the loss.
        """
        if labels is None:
            raise InputError("a QCFG scores whole targets: pass labels, or call generate()")
        sources = self._read(input_ids, attention_mask, copy_ids, marks, split_depths)
        targets = read_targets(self.config, labels)
        if self.training:
            scores, other_terms = self._sampled_scores(sources, targets)
            if isinstance(self.encoder, NearestWords):
                penalty = self.config.syntax_penalty * self.encoder.size(sources)
                other_terms = other_terms - penalty
        else:
            trees = {row: [tree] for row, tree in self._best_trees(sources).items()}
            scores, other_terms = self._scores(sources, targets, trees)[:, 0], 0.0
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
        if num_return_sequences < 1:
            raise InputError(f"num_return_sequences must be at least 1: {num_return_sequences}")
        chosen = self.resolve_generation(generation_config, settings)
        chosen = replace(
            chosen,
            num_samples=max(chosen.num_samples, num_return_sequences),
            max_length=min(chosen.max_length, self.config.max_target_length),
        )
        sources = self._read(input_ids, attention_mask, copy_ids, marks, split_depths)
        results: list[tuple[Words, float]] = [((), -torch.inf)] * (
            len(sources) * num_return_sequences
        )
        if trees := self._best_trees(sources):
            forest = self._forest(sources)
            roots = [forest.add_root(row, tree) for row, tree in trees.items()]
            seeds = [sources[row].seed(chosen.seed) for row in trees]
            best = decode(self.grammar(forest), roots, seeds, chosen, num_return_sequences)
            for row, found in zip(trees, best, strict=True):
                for rank, result in enumerate(found):
                    results[row * num_return_sequences + rank] = result
        rows = [torch.tensor(words or (PAD,)) for words, _ in results]
        sequences = pad_sequence(rows, True, PAD).to(input_ids.device) if rows else input_ids
        scores = torch.tensor([score for _, score in results], device=input_ids.device)
        return GenerationOutput(sequences, scores) if return_dict_in_generate else sequences

    @torch.no_grad()
    def align(self, labels: Column, **columns: Column) -> list[Derivation | None]:
        """Each pair's best source tree and best derivation from it; None if there is none."""
        sources, targets = self._read(**columns), read_targets(self.config, labels)
        derivations: list[Derivation | None] = [None] * len(sources)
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
