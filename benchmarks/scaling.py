"""Time and peak memory of real `train` runs, with ten times the target length or the data."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from syntax_models.data.named import load_split

# A recipe, copies of the data, copies of each target, and steps. The compositional grammar cannot
# derive a target that is repeated ten times, so length is measured with the paper's.
CASES = [
    ("qcfg/scan-simple", 1, 1, 200),
    ("qcfg/scan-simple", 10, 1, 200),
    ("qcfg/scan-simple-paper", 1, 1, 200),
    ("qcfg/scan-simple-paper", 1, 10, 5),
]


def run() -> Iterator[str]:
    pairs = load_split("scan-simple", "train") or []
    for recipe, data_copies, target_copies, steps in CASES:
        with tempfile.TemporaryDirectory() as folder:
            data, validation, output = (Path(folder, n) for n in ("a.tsv", "b.tsv", "run"))
            lines = [f"{p.source}\t{' '.join([p.target] * target_copies)}\n" for p in pairs]
            data.write_text("".join(lines * data_copies), encoding="utf-8")
            validation.write_text("".join(sorted(lines, key=len)[:2]), encoding="utf-8")
            command = [sys.executable, "-m", "syntax_models", "train", recipe]
            command += ["--train-file", str(data), "--validation-file", str(validation)]
            command += ["--output-dir", str(output), "--max-steps", str(steps)]
            command += ["--set", "model.max_target_length=480", "--set", "short_first=0"]
            subprocess.run(command, check=True, capture_output=True)
            results = json.loads((output / "results.json").read_text(encoding="utf-8"))
        yield (
            f"{recipe}, {data_copies}x the data, {target_copies}x the target length: "
            f"{results['training_seconds'] / steps * 1e3:,.0f} ms a step, "
            f"peak memory {results['peak_memory_mb']:,.0f} MB"
        )
