"""The Neural QCFG's settings; see docs/qcfg.md. The defaults are the paper's SCAN model."""

from typing import Any, Literal

from syntax_models.errors import InputError
from syntax_models.models.common.configuration import SyntaxConfig
from syntax_models.validation import Count, Natural, Probability


class QCFGConfig(SyntaxConfig):
    model_type = "qcfg"

    source_vocab_size: int = 32
    target_vocab_size: int = 32
    max_source_length: Count = 100
    max_target_length: Count = 200

    parser_hidden_size: Count = 256
    parser_nonterminals: Count = 20
    parser_preterminals: Count = 20

    hidden_size: Count = 256
    residual_blocks: Natural = 3
    nonterminals: Count = 10
    preterminals: Count = 1
    rule_constraint: Literal["descendants", "children", "compositional"] = "descendants"
    bilstm: bool = False
    copy: bool = False
    marked_words: bool = False
    source_trees: bool = False
    dropout: Probability = 0.0

    # Departures from the paper, all off by default.
    parser: Literal["pcfg", "precedence", "spans"] = "pcfg"
    encoder: Literal["tree_lstm", "nearest_words"] = "tree_lstm"
    borrow_syntax: bool = False
    syntax_penalty: Probability = 0.0
    lexicon_prior: bool = False
    path_scores: bool = False
    word_shortcut: bool = False
    scaled_scores: bool = False
    tree_samples: Count = 1
    induced_rules: bool = False
    rule_lines: list | None = None  # Those rules, filled in from the training pairs.
    # The tokenizer's `target_brackets()`. With them, every output is well bracketed.
    brackets: list | None = None
    # Fitted on validation data when a run ends; see `Calibration`.
    calibration: list | None = None

    # For `parser: spans`, which has none of the states, parsers and encoders above.
    experts: Count = 1
    context: Literal["sentence", "window", "mixed"] = "sentence"
    long_history: bool = False
    reverse_expert: bool = False
    recombination: Probability = 0.0
    max_pair_cells: Count = 4096  # In training: a source's words times its target's.
    pretrained_encoder: str | None = None
    tune_encoder: bool = False
    tally: bool = False
    # Filled in from the pretrained encoder, when a model is first built.
    encoder_revision: str | None = None
    encoder_config: dict | None = None
    encoder_ends: list | None = None

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**kwargs)
        if self.tune_encoder and not self.pretrained_encoder:
            raise InputError("tune_encoder needs a pretrained_encoder")
        if self.tally and (self.tune_encoder or not self.pretrained_encoder):
            raise InputError("tally needs a pretrained_encoder, and no tune_encoder")
        if self.parser == "spans":
            return
        if self.pretrained_encoder or self.reverse_expert or self.experts > 1:
            raise InputError("pretrained_encoder, reverse_expert and experts need parser spans")
        if self.rule_constraint == "compositional" and (self.copy or self.nonterminals < 2):
            raise InputError(
                "rule_constraint compositional needs 2 or more nonterminals, and no copy"
            )
        if self.encoder == "nearest_words" and (self.bilstm or self.marked_words):
            raise InputError("encoder nearest_words works without bilstm and marked_words")
        if (self.borrow_syntax or self.syntax_penalty) and self.encoder != "nearest_words":
            raise InputError("borrow_syntax and syntax_penalty need encoder nearest_words")
        if self.copy and min(self.nonterminals, self.preterminals) < 2:
            raise InputError("copy takes one state of each kind, so it needs 2 or more of each")
