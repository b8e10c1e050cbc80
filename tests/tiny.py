"""A tiny recipe, with its data, for every model type in the registry."""

from syntax_models.data.pairs import Pair
from syntax_models.data.treebanks import Sentence
from syntax_models.training.tasks.pairs import PairTask
from syntax_models.training.tasks.registry import TASKS

MODEL_TYPES = list(TASKS)
NEURAL = [name for name in TASKS if name != "kneser_ney"]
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


def has_pairs(model_type):
    return isinstance(TASKS[model_type], PairTask)


def tiny_recipe(model_type, folder, **settings):
    """Writes the data into `folder`."""
    if has_pairs(model_type):
        path, lines = folder / "pairs.tsv", ["source\ttarget", *map("\t".join, PAIRS)]
    else:
        path, lines = folder / "sentences.trees", TREES
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    model = {"type": model_type}
    for name in TASKS[model_type].model_fields():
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
    return TASKS[model_type].encode(tokenizer, examples)
