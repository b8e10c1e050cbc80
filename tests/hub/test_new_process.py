import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from transformers import pipeline

from syntax_models.pipelines.loading import load_model
from tests.tiny import MODEL_TYPES


def visit(way, repo_ids, home, offline):
    environment = {name: value for name, value in os.environ.items() if "HF_" not in name}
    environment |= {name: os.environ[name] for name in ("HF_ENDPOINT", "HF_HUB_DISABLE_TELEMETRY")}
    environment |= {"HF_HOME": str(home), "HF_HUB_OFFLINE": str(int(offline))}
    command = [sys.executable, Path(__file__).with_name("visitor.py"), way, *repo_ids]
    done = subprocess.run(
        command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


# Each process costs seconds, so the offline visit also tries another first call.
@pytest.mark.parametrize("ways", [["import"], ["auto", "pipeline"]], ids=["import", "trust"])
def test_loading_by_id_with_an_empty_cache_and_then_offline(hub, tiny_run, tmp_path, ways):
    expected = {}
    for model_type in MODEL_TYPES:
        model, tokenizer = load_model(tiny_run(model_type))
        model.push_to_hub(f"tester/{model_type}")
        total = sum(weight.double().sum().item() for weight in model.state_dict().values())
        expected[f"tester/{model_type}"] = [type(model).__name__, type(tokenizer).__name__, total]
    output = pipeline("transduction", model=str(tiny_run("qcfg")))("walk twice")

    for way, offline in zip(ways, (False, True), strict=False):
        found = visit(way, expected, tmp_path / "home", offline)
        assert found.pop("output") == output != []
        if way != "import":
            message = found.pop("without the package")
            assert "pip install ." in message and "pip install syntax" not in message
        assert found == expected
        hub.store.repos.clear()
