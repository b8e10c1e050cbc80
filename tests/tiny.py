"""A tiny recipe, with its data, for every model type in the registry."""

import json
from pathlib import Path

import pytest
import torch
from huggingface_hub import try_to_load_from_cache
from transformers import (
    BertConfig,
    BertModel,
    BertTokenizer,
    T5Config,
    T5ForConditionalGeneration,
    T5Tokenizer,
)

from syntax_models.data.pairs import Pair
from syntax_models.data.treebanks import Sentence
from syntax_models.training.tasks.pairs import PairTask
from syntax_models.training.tasks.registry import TASKS


def needs_base(folder):
    """Skips a test of a shipped model unless the pretrained model under it is cached."""
    config = json.loads((folder / "config.json").read_text())
    name = config.get("pretrained_encoder") or config.get("pretrained_model")
    revision = config.get("encoder_revision") or config.get("pretrained_revision")
    files = ["config.json", "model.safetensors"] if name else []
    if config.get("pretrained_encoder"):  # The paraphraser ships its own tokenizer.
        files.append("tokenizer.json")
    is_cached = all(try_to_load_from_cache(name, file, revision=revision) for file in files)
    return pytest.mark.skipif(not is_cached, reason=f"{name} is not cached; use {folder.name} once")


needs_english_encoder = needs_base(Path(__file__).parents[1] / "model_cards/qcfg-snips")

SPANS = {"parser": "spans", "experts": 2, "context": "mixed", "reverse_expert": True, "copy": True}
# The span grammar shares little with the paper's, so it is tested as a model of its own.
VARIANTS = {name: {"type": name} for name in TASKS} | {"qcfg_spans": {"type": "qcfg", **SPANS}}
MODEL_TYPES = list(VARIANTS)
NEURAL = [name for name in VARIANTS if name != "kneser_ney"]
PAIRS = [
    ("jump", "JUMP"),
    ("walk twice", "WALK WALK"),
    ("jump and walk twice", "JUMP WALK WALK"),
    ("walk and jump", "WALK JUMP"),
]
TREES = [
    "(ROOT (S (VP (VB run)) (. .)))",
    "(ROOT (S (NP (DT the) (NN dog)) (VP (VBZ runs)) (. .)))",
    "(ROOT (SQ (VBZ is) (NP (PRP it)) (ADJP (JJ late)) (. ?)))",
    "(ROOT (S (NP (PRP it)) (VP (VBZ runs)) (. .)))",
]


def task_for(model_type):
    return TASKS[VARIANTS[model_type]["type"]]


def has_pairs(model_type):
    return isinstance(task_for(model_type), PairTask)


def tiny_recipe(model_type, folder, **settings):
    """Writes the data into `folder`."""
    if has_pairs(model_type):
        path, lines = folder / "pairs.tsv", ["source\ttarget", *map("\t".join, PAIRS)]
    else:
        path, lines = folder / "sentences.trees", TREES
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    model = dict(VARIANTS[model_type])
    for name in task_for(model_type).model_fields():
        if name.endswith(("_size", "terminals")):
            model[name] = 8 if name.endswith("_size") else 2
        elif name in ("layers", "residual_blocks"):
            model[name] = 1
        elif name == "pretrained_model" and model_type == "pretrained_seq2seq":
            model[name] = tiny_t5(folder.parent / "tiny-t5")
    recipe = {"model": model, "max_steps": 6, "batch_size": 4, "learning_rate": 0.03}
    return recipe | {"data.train_file": str(path), "generation.max_length": 6} | settings


def encoded_examples(model_type, tokenizer):
    """The data above, unpadded, as `forward`'s keywords."""

    if has_pairs(model_type):
        examples = [Pair(source, target, "pair") for source, target in PAIRS]
    else:
        examples = [Sentence.from_tree(tree, "tree") for tree in TREES]
    return task_for(model_type).encode(tokenizer, examples)


def tiny_encoder(folder, words):
    """A local stand-in for a pretrained encoder, which spells other words letter by letter."""
    letters = "abcdefghijklmnopqrstuvwxyz"
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *words, *letters, *(f"##{c}" for c in letters)]
    vocabulary = {piece: number for number, piece in enumerate(dict.fromkeys(pieces))}
    BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    sizes = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = BertConfig(vocab_size=len(vocabulary), intermediate_size=8, **sizes)
    BertModel(config).save_pretrained(folder)
    return str(folder)


def tiny_t5(folder, letters="abcdefghijklmnopqrstuvwxyz", **sizes):
    """A local stand-in for T5, which knows a few words and these letters. It is made once."""
    if not folder.exists():
        pieces = ["<pad>", "</s>", "<unk>", "▁", "▁jump", "▁walk", "▁JUMP", "▁WA", "▁a"]
        vocabulary = [(piece, -1.0) for piece in (*pieces, *letters)]
        T5Tokenizer(vocab=vocabulary, extra_ids=0).save_pretrained(folder)
        sizes = {"d_model": 8, "d_kv": 4, "d_ff": 8, "num_layers": 1, "num_heads": 2} | sizes
        # As in T5, there are more embeddings than pieces.
        config = T5Config(vocab_size=len(vocabulary) + 2, decoder_start_token_id=0, **sizes)
        config.n_positions = 512
        with torch.random.fork_rng():
            torch.manual_seed(0)
            T5ForConditionalGeneration(config).save_pretrained(folder)
    return str(folder)
