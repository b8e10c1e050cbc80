"""Run the named benchmarks, or all: `python -m benchmarks [NAME ...]`."""

import importlib
import random
import sys

import torch

from syntax_models.training.runs.resources import keep_freed_memory

NAMES = [
    "chart",
    "qcfg",
    "scaling",
    "language",
    "spans",
    "induced",
    "sivae",
    "paraphrase",
    "startup",
]

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"no benchmark is named {', '.join(unknown)}; choose from {', '.join(NAMES)}")
keep_freed_memory()  # As the `train` command does.
print(f"torch {torch.__version__}, {torch.get_num_threads()} threads")
for name in sys.argv[1:] or NAMES:
    random.seed(0)
    torch.manual_seed(0)
    for line in importlib.import_module(f"benchmarks.{name}").run():
        print(line, flush=True)
