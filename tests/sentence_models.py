"""Tiny untrained sentence models, and a few trees."""

import torch

from syntax_models.data.treebanks import Sentence
from syntax_models.evaluation.sentences import collate_sentences
from syntax_models.training.recipe.builder import load_recipe
from syntax_models.training.tasks.registry import TASKS

TREES = [
    "(S (NP (DT the) (NN dog)) (VP (VBZ runs)) (. .))",
    "(SQ (VBZ is) (NP (PRP it)) (ADJP (JJ late)) (. ?))",
    "(S (VP (VB go)))",
    "(S (NP (PRP it)) (VP (VBZ is) (NP (DT the) (JJ late) (NN dog))) (. .))",
]
SENTENCES = [Sentence.from_tree(tree) for tree in TREES]

_LSTM = {"embedding_size": 6, "hidden_size": 8}
_VAE = {**_LSTM, "encoder_size": 4, "latent_size": 5}
_SIVAE = {
    **_VAE,
    "type": "sivae",
    "tree_embedding_size": 4,
    "tree_hidden_size": 7,
    "tree_latent_size": 5,
    "prior_hidden_size": 6,
}
_HOLDING = {"least_noise": 0.2, "shared_embeddings": True, "shortlist_size": 5}
KINDS = {
    "lstm": {**_LSTM, "type": "lstm_language_model"},
    "vae": {**_VAE, "type": "sentence_vae"},
    "conditional": _SIVAE,
    "independent": {**_SIVAE, "prior": "independent", "independence_weight": 1},
    "template": {**_SIVAE, "prior": "independent", "syntax": "template", "shortlist_size": 5},
    "spherical": {**_SIVAE, "latent": "von_mises_fisher", "concentration": 3},
    "inputless": {**_SIVAE, "inputless": True},
    "reconstruction": {**_SIVAE, **_HOLDING, "tree_encoder_size": 3},
}
WITH_LATENTS = [kind for kind in KINDS if kind != "lstm"]
WITH_TREES = [kind for kind in WITH_LATENTS if kind != "vae"]


def tiny(kind, sentences=SENTENCES, **settings):
    """A model in evaluation mode, its tokenizer, and the sentences as a batch."""
    recipe = load_recipe({"model": KINDS[kind] | settings, "epochs": 1})
    task = TASKS[recipe.model["type"]]
    tokenizer = task.build_tokenizer(sentences, recipe)
    torch.manual_seed(0)
    model = task.model_class(task.build_config(tokenizer, recipe))
    rows = task.encode(tokenizer, sentences)
    model.observe_training_data(rows)
    return model.eval(), tokenizer, collate_sentences(rows)
