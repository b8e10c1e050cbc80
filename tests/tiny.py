"""A tiny recipe, with its data, for every model type in the registry."""

from transformers import BertConfig, BertModel, BertTokenizer

from syntax_models.data.pairs import Pair
from syntax_models.data.treebanks import Sentence
from syntax_models.training.tasks.pairs import PairTask
from syntax_models.training.tasks.registry import TASKS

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
