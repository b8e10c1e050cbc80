"""Settings and fixtures for every test."""

import atexit
import functools
import os
import socket
from typing import NamedTuple

import pytest

# Before any import that reads them: no test may reach the network or crowd the cores.
os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["HF_UPDATE_DOWNLOAD_COUNTS"] = "0"
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["TOKENIZERS_PARALLELISM"] = "false"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_XET"] = "1"
os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
# Exact results are the CPU's, and standard error is compared as plain text.
os.environ.setdefault("CUDA_VISIBLE_DEVICES", "")
os.environ["TTY_COMPATIBLE"] = "0"
# The Hub's client reads its address once. This port is held for the stand-in in tests/hub.
HUB_SOCKET = socket.socket()
HUB_SOCKET.bind(("127.0.0.1", 0))
atexit.register(HUB_SOCKET.close)
os.environ["HF_ENDPOINT"] = f"http://127.0.0.1:{HUB_SOCKET.getsockname()[1]}"

import torch  # noqa: E402

torch.set_num_threads(1)

TOY_PAIRS = [
    ("jump", "JUMP"),
    ("walk", "WALK"),
    ("jump twice", "JUMP JUMP"),
    ("walk twice", "WALK WALK"),
    ("jump and walk", "JUMP WALK"),
]


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def same_noise_in_any_order():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def hub_socket():
    return HUB_SOCKET


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process: `status, out, err = cli("predict", folder, "a")`."""
    from syntax_models.cli.main import main

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return Outcome(ended.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def toy_folder(tmp_path_factory):
    """A saved QCFG that has learnt TOY_PAIRS by heart, and takes at most 8 and 12 words."""
    from syntax_models import QCFGConfig, QCFGForConditionalGeneration, QCFGTokenizer

    sources, targets = map(list, zip(*TOY_PAIRS, strict=True))
    tokenizer = QCFGTokenizer.from_texts(sources, targets)
    config = QCFGConfig(
        source_vocab_size=tokenizer.vocab_size,
        target_vocab_size=tokenizer.target_vocab_size,
        hidden_size=16,
        nonterminals=2,
        preterminals=1,
        max_source_length=8,
        max_target_length=12,
    )
    batch = tokenizer(sources, text_target=targets, padding=True, return_tensors="pt")
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model = QCFGForConditionalGeneration(config)
        optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
        for _ in range(80):
            optimizer.zero_grad()
            model(**batch).loss.backward()
            optimizer.step()
    folder = tmp_path_factory.mktemp("toy")
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory):
    """`tiny_run(model_type)` is the folder of a finished run of a few steps. Do not change it."""
    from syntax_models import train
    from tests.tiny import tiny_recipe

    @functools.cache
    def run(model_type):
        folder = tmp_path_factory.mktemp(model_type)
        recipe = tiny_recipe(model_type, folder)
        train(recipe | {"data.test_file": recipe["data.train_file"]}, folder / "run")
        return folder / "run"

    return run
