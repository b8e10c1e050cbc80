"""Tiny QCFGs with each group of options."""

import pytest
import torch

from syntax_models import QCFGConfig, QCFGForConditionalGeneration, QCFGTokenizer

DEPARTURES = dict.fromkeys(["path_scores", "word_shortcut", "scaled_scores"], True)
PAPER_VARIANTS = {
    "descendants": {},
    "children": {"rule_constraint": "children"},
    "copying": {"copy": True, "bilstm": True, "marked_words": True},
    "children-copying": {"rule_constraint": "children", "copy": True},
    "departures": DEPARTURES | {"copy": True, "nonterminals": 3, "bilstm": True},
    "children-departures": DEPARTURES | {"rule_constraint": "children"},
}
COMPOSITIONAL = {
    "parser": "precedence",
    "encoder": "nearest_words",
    "rule_constraint": "compositional",
    "borrow_syntax": True,
    "lexicon_prior": True,
    "nonterminals": 4,
    "tree_samples": 3,
}
VARIANTS = PAPER_VARIANTS | {"compositional": COMPOSITIONAL}


def over(variants):
    return pytest.mark.parametrize("options", variants.values(), ids=variants)


def build(sources=("a b c d e",), targets=("X Y Z a",), seed=0, **options):
    """An untrained model in eval mode, with no weight left at zero, and its tokenizer."""
    tokenizer = QCFGTokenizer.from_texts(sources, targets, copy=options.get("copy", False))
    settings = {"hidden_size": 8, "residual_blocks": 2, "nonterminals": 2, "preterminals": 2}
    settings |= {"parser_hidden_size": 8, "parser_nonterminals": 3, "parser_preterminals": 3}
    torch.manual_seed(seed)
    config = QCFGConfig(
        source_vocab_size=tokenizer.vocab_size,
        target_vocab_size=tokenizer.target_vocab_size,
        **settings | options,
    )
    model = QCFGForConditionalGeneration(config)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += 0.05 * torch.randn_like(parameter)
    return model.eval(), tokenizer


def encode(tokenizer, pairs):
    sources, targets = map(list, zip(*pairs, strict=True))
    return dict(tokenizer(sources, text_target=targets, padding=True, return_tensors="pt"))


def fit(model, batch, steps, learning_rate=0.02):
    optimizer = torch.optim.Adam(model.train().parameters(), lr=learning_rate)
    for _ in range(steps):
        optimizer.zero_grad()
        model(**batch).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 3)
        optimizer.step()
    return model.eval()


def gradients(model, value):
    parameters = list(model.parameters())
    return torch.autograd.grad(value, parameters, materialize_grads=True, retain_graph=True)
