"""A tiny SIVAE with a bag, for a language of names, verbs and a time that may come first."""

import random
from functools import cache
from itertools import product

import torch

from syntax_models.data.treebanks import Sentence
from syntax_models.training.recipe.builder import load_recipe
from syntax_models.training.tasks.registry import TASKS
from tests.sentence_models import KINDS

PLAIN = "(S (NP) (VP) (.))"
FRONTED = "(S (NP) (,) (NP) (VP) (.))"
QUESTION = "(SQ (VBD) (NP) (VP) (.))"
SETTINGS = {
    "bag": True,
    "embedding_size": 16,
    "hidden_size": 32,
    "reader_size": 16,
    "shortlist_size": 13,
    "verb_tags": "VB VBD",
    "kept_tags": "NNP",
    "negations": "n't",
    "storage": "float16",
}


def sentences():
    names = ["Tom", "Mary", "Ann", "Joe", "Sue", "Bob", *(f"Name{n}" for n in range(24))]
    draws, trees = random.Random(0), []
    for _, verb, time in product(range(15), ["call", "help", "visit"], ["today", "yesterday"]):
        who, whom = "(NP (NNP {}))", "(NP (NNP {}))"
        when, denied = f"(NP (NN {time}))", f"(VBD did) (RB n't) (VP (VB {verb}) {whom}"
        trees += [
            f"(S {who} (VP (VBD {verb}ed) {whom} {when}) (. .))",
            f"(S {who} (VP {denied} {when})) (. .))",
            f"(S {when} (, ,) {who} (VP (VBD {verb}ed) {whom}) (. .))",
            f"(S {when} (, ,) {who} (VP {denied})) (. .))",
            f"(SQ (VBD did) {who} (VP (VB {verb}) {whom} {when}) (. ?))",
        ]
    return [Sentence.from_tree(tree.format(*draws.sample(names, 2))) for tree in trees]


def untrained(**settings):
    """A model, its tokenizer, and the sentences as a batch."""
    given = {"model": KINDS["template"] | SETTINGS | settings, "tokenizer.lowercase": True}
    recipe, task, examples = load_recipe(given | {"epochs": 1}), TASKS["sivae"], sentences()
    tokenizer = task.build_tokenizer(examples, recipe)
    torch.manual_seed(0)
    model = task.model_class(task.build_config(tokenizer, recipe))
    return model.eval(), tokenizer, task.collate(task.encode(tokenizer, examples))


@cache
def bag_paraphraser():
    with torch.random.fork_rng():
        model, tokenizer, batch = untrained()
        optimizer = torch.optim.Adam(model.train().parameters(), lr=0.02, fused=True)
        for step in range(200):
            optimizer.param_groups[0]["lr"] = 0.02 * min(1, 2 - step / 100)
            rows = torch.randperm(len(batch["input_ids"]))[:24]
            optimizer.zero_grad()
            model(**{name: value[rows] for name, value in batch.items()}).loss.backward()
            optimizer.step()
    weights = {"meaning_weight": 2, "order_weight": 2, "fit_weight": 1, "fluency_weight": 0.5}
    model.generation_config.update(num_beams=8, max_length=12, min_score=-5.0, **weights)
    return model.eval(), tokenizer
