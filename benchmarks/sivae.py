"""SIVAE's training step against its bare LSTM and matrix calls, and batched generation."""

import random
import statistics
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import nn

from benchmarks.timing import seconds
from syntax_models.data.treebanks import Sentence
from syntax_models.training.batches import BatchPlan
from syntax_models.training.recipe.builder import load_recipe
from syntax_models.training.step import TrainingStep
from syntax_models.training.tasks.registry import TASKS

# Like the Tatoeba corpus: its vocabulary, a Zipf law, 9 words and 4 tree symbols a word.
VOCABULARY, SENTENCES, LENGTHS = 10_700, 6400, range(4, 15)
GENERATED = 256


def made_up_sentences() -> list[Sentence]:
    def tree(words: list[str]) -> str:
        if len(words) == 1:
            return f"(T{random.randrange(40)} {words[0]})"
        cut = random.randrange(1, len(words))
        return f"(P{random.randrange(25)} {tree(words[:cut])} {tree(words[cut:])})"

    rows = [
        [f"w{int(VOCABULARY ** random.random())}" for _ in range(random.choice(LENGTHS))]
        for _ in range(SENTENCES)
    ]
    return [Sentence.from_tree(tree(words)) for words in rows]


def bare_calls(model: nn.Module, batch: dict[str, Any]) -> Callable[[], None]:
    """Forward and backward of only the LSTMs and linear maps, on the shapes of this batch."""
    calls = []

    def record(module: nn.Module, inputs: tuple, output: Any) -> None:
        result = output[0] if isinstance(module, nn.LSTM) else output
        calls.append(
            (module, inputs[0].detach().clone().requires_grad_(), torch.randn_like(result))
        )

    layers = [layer for layer in model.modules() if isinstance(layer, nn.LSTM | nn.Linear)]
    hooks = [layer.register_forward_hook(record) for layer in layers]
    model(**batch)
    for hook in hooks:
        hook.remove()

    def replay() -> None:
        for module, inputs, gradient in calls:
            output = module(inputs)
            result = output[0] if isinstance(module, nn.LSTM) else output
            torch.autograd.grad(result, [inputs, *module.parameters()], gradient)

    return replay


def measure(name: str, sentences: list[Sentence], batches: int) -> Iterator[str]:
    recipe, task = load_recipe(name), TASKS["sivae"]
    texts = [" ".join(sentence.words) for sentence in sentences]
    every_word = " ".join(f"w{number}" for number in range(VOCABULARY))
    tokenizer = task.tokenizer_class.from_trees([*texts, every_word], [s.tree for s in sentences])
    rows = task.encode(tokenizer, sentences)
    model = task.model_class(task.build_config(tokenizer, recipe))
    model.observe_training_data(rows)
    step, plan = TrainingStep(model, recipe), BatchPlan(list(map(task.length, rows)), recipe)
    whole, bare = [], []
    for number in range(1, batches + 1):
        chosen = [rows[index] for index in plan.batch(number)]
        whole.append(seconds(lambda chosen=chosen: step(task.collate(chosen)), 3))
        bare.append(seconds(bare_calls(model, task.collate(chosen)), 3))
    yield (
        f"training step, {name}: {1000 * statistics.fmean(whole):.0f} ms, "
        f"{sum(whole) / sum(bare):.2f} times its bare LSTM and matrix calls"
    )

    together = task.collate(rows[:GENERATED])
    alone = [task.collate([row]) for row in rows[: GENERATED // 8]]
    batched = seconds(lambda: model.generate(**together, max_length=10), 3) / GENERATED
    single = seconds(lambda: [model.generate(**one, max_length=10) for one in alone], 3) / len(
        alone
    )
    yield (
        f"greedy generation, {name}: {1 / batched:.0f} sentences a second in batches of "
        f"{GENERATED}, {single / batched:.1f} times one at a time"
    )


def run() -> Iterator[str]:
    sentences = made_up_sentences()
    yield from measure("sivae/independent", sentences, 12)
    yield from measure("sivae/conditional-paper", sentences, 2)
