"""Time and peak memory of real `train` runs, with ten times the target length or the data."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from syntax_models.data.catalog import load_split

# A name, copies of the data, copies of each target, and steps.
CASES = [("SCAN", 1, 1, 200), ("10x the data", 10, 1, 200), ("10x the target length", 1, 10, 2)]


def run() -> Iterator[str]:
    pairs = load_split("scan-simple", "train") or []
    for name, data_copies, target_copies, steps in CASES:
        with tempfile.TemporaryDirectory() as folder:
            data, validation, output = (Path(folder, n) for n in ("a.tsv", "b.tsv", "run"))
            lines = [f"{p.source}\t{' '.join([p.target] * target_copies)}\n" for p in pairs]
            data.write_text("".join(lines * data_copies), encoding="utf-8")
            validation.write_text("".join(lines[:2]), encoding="utf-8")
            command = [sys.executable, "-m", "syntax_models", "train", "qcfg/scan-simple"]
            command += ["--train-file", str(data), "--validation-file", str(validation)]
            command += ["--output-dir", str(output), "--max-steps", str(steps)]
            command += ["--set", "model.max_target_length=480", "--set", "short_first=0"]
            subprocess.run(command, check=True, capture_output=True)
            results = json.loads((output / "results.json").read_text(encoding="utf-8"))
        yield (
            f"{name}: {results['training_seconds'] / steps * 1e3:,.0f} ms a step, "
            f"peak memory {results['peak_memory_mb']:,.0f} MB"
        )
