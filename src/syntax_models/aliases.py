"""Module paths of earlier releases, which still import and give the names that they held."""

import sys
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec
from types import ModuleType
from typing import Any

# For each package, its released modules and where their names are now, as relative imports.
# A module that still exists is listed if some of its names have left it.
MOVED = {
    "charts": {"logspace": ".backend"},
    "charts.source": {"descent": ".compiled", "linear": ".", "plain": "."},
    "charts.target": {"compiled": ".", "layout": ".grammar", "viterbi": ".logarithmic"},
    "cli": {
        "align": ".explain", "rules": ".explain", "download": ".train", "recipes": ".train",
        "card": ".publish", "demo": ".publish", "push": ".publish", "inspect_trees": ".inspect",
        "interpolate": ".paraphrase", "sample": ".paraphrase", "templates": ".paraphrase",
        "model_options": ".options", "tree_options": ".options", "rows": ".options ..output",
        "output": "..output ..data.tables.writer", "report": "..evaluation",
        "evaluate_request": "..evaluation", "evaluate_trees": "..evaluation.reports",
        "evaluate_pairs": "..evaluation.reports", "pair_data": "..evaluation.reports",
        "evaluate_tables": "..evaluation.reports .evaluate",
    },
    "data": {
        "catalog": ".named", "download": ".named", "scan": ".named.scan", "partners": ".pairs",
        "small_languages": ".named.small_languages .named.scan", "treebank_summary": ".summary",
        "columns": ".tables.columns", "named_columns": ".tables.columns", "raw_text": ".english",
        "delimited": ".tables.delimited", "headers": ".tables.headers", "parser": ".english.parser",
        "json_records": ".tables.json_records", "table_writer": ".tables.writer",
        "parser_worker": ".english.parser_worker",
    },
    "evaluation": {
        "latent_use": ".sentences", "sentence_batches": ".sentences",
        "rating_sheet": ".paraphrases",
    },
    "metrics": {
        "bootstrap": ".", "coco": ".", "overlap": ".", "rouge": ".",
        "meaning": "..data.english.meaning",
    },
    "models.baselines": {
        "lstm_language_model": ".language_model", "output_layer": ".modeling_seq2seq",
        "ngram_tables": ".kneser_ney", "tokenization_seq2seq": "..common.tokenization.pairs",
    },
    "models.common": {
        "cards": ".hub.cards", "checkpoint_checks": ".hub", "publishing": ".hub.publishing",
        "latents": ".sentences.latents", "lstm_layers": ".sentences.layers",
        "softmax": ".sentences.layers", "sentence_config": ".sentences.configuration",
        "sentence_generation": ".sentences.generation", "sentence_model": ".sentences.modeling",
        "sequences": ".sentences", "tokenization_sentences": ".tokenization.sentences",
        "special_ids": ".tokenization.vocabulary", "tokenization_pairs": ".tokenization.pairs",
        "tokenization_vocabulary": ".tokenization.vocabulary",
    },
    "models.qcfg": {
        "borrowed_syntax": ".priors", "lexicon_prior": ".priors", "consensus": ".generation_qcfg",
        "derivation": ".target_grammar", "edges": ".rules", "sources": ".forest",
        "nearest_words": ".encoders", "tree_lstm": ".encoders", "objective": ".parsers",
        "precedence_parser": ".parsers", "source_parser": ".parsers",
    },
    "models.sivae": {
        "bag_decoder": ".bag.decoder", "bag_search": ".bag.search", "lexicon": ".bag.lexicon",
        "word_families": ".bag.lexicon", "slots": ".bag.reader", "template_reader": ".bag.reader",
        "brackets": ".trees", "tree_search": ".trees",
        "generation_sivae": ".configuration_sivae .trees",
    },
    "pipelines": {
        "derivations": ".transduction", "unknown_words": ".base",
        "paraphrase_auto": ".paraphrase.bag", "paraphrase_phrases": ".paraphrase.bag",
        "paraphrase_batches": ".paraphrase .paraphrase.treebank .batches",
        "paraphrase_flaws": ".paraphrase.treebank", "paraphrase_syntax": ".paraphrase.templates",
        "paraphrase_text": ".paraphrase.base .paraphrase.treebank",
    },
    "training": {
        "card": ".cards.builder", "card_folder": ".cards.builder", "card_texts": ".cards",
        "card_texts_sentences": ".cards", "card_texts_seq2seq": ".cards",
        "choosers": ".recipe.choosers", "recipe_builder": ".recipe.builder",
        "recipe_files": ".recipe.files", "setting_groups": ".recipe.files",
        "settings": ".recipe.files", "setting_types": "..validation", "seeds": ".runs .run",
        "checkpoints": ".runs.checkpoints", "run_folder": ".runs .recipe.saved",
        "curves": ".runs.tracking", "tracking": ".runs.tracking", "progress": ".runs.results",
        "spread": ".runs.results", "processes": ".runs.processes .runs.resources",
        "task": ".tasks", "pair_task": ".tasks.pairs", "tree_task": ".tasks.trees",
        "registry": ".tasks.registry",
    },
    "trees": {"glyphs": ".spans", "rewrites": ".alignment"},
}  # fmt: skip
_ROOT = "syntax_models."


class Finder:
    """Has the modules in the table made by `_create`. Their own code then runs as usual."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        listed = name.startswith(_ROOT) and (name.removeprefix(_ROOT) in MOVED or _homes(name))
        if spec := PathFinder.find_spec(name, path) if listed else None:
            vars(spec.loader)["create_module"] = _create
        return spec


def _homes(name: str) -> list[str]:
    package, _, module = name.removeprefix(_ROOT).rpartition(".")
    return MOVED.get(package, {}).get(module, "").split()


def _create(spec: ModuleSpec) -> ModuleType:
    """An empty module, with stand-ins for its former submodules and a way to its former names."""
    module = ModuleType(spec.name)
    vars(module)["__getattr__"] = partial(_find, module)
    # Imported on demand, a stand-in would overwrite a function of its name, such as `viterbi`.
    for child in MOVED.get(spec.name.removeprefix(_ROOT), ()):
        name = f"{spec.name}.{child}"
        if PathFinder.find_spec(name, spec.submodule_search_locations or []) is None:
            alias = vars(module)[child] = module_from_spec(ModuleSpec(name, None))
            sys.modules[name], vars(alias)["__getattr__"] = alias, partial(_find, alias)
    return module


def _find(module: ModuleType, name: str) -> Any:
    package, child = module.__name__.rpartition(".")[0], f"{module.__name__}.{name}"
    homes = (import_module(home, package) for home in _homes(module.__name__))
    if name == "__all__":
        return [each for home in (module, *homes) for each in vars(home) if each[0] != "_"]
    if not name.startswith("__"):
        if PathFinder.find_spec(child, vars(module).get("__path__", [])):
            return import_module(child)  # A release imported more submodules unasked.
        for home in homes:
            if name in vars(home):
                return vars(home)[name]
    raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
