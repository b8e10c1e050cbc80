import subprocess
import sys

from syntax_models.training.runs.processes import peak_memory_mb

CHILD = "from syntax_models.training.runs.processes import peak_memory_mb; print(peak_memory_mb())"


def test_peak_memory_is_the_process_own_and_not_its_parents():
    ballast = b"x" * 1_000_000_000
    child = subprocess.run([sys.executable, "-c", CHILD], capture_output=True, check=True)
    assert 50 < float(child.stdout) < len(ballast) / 1e6 < peak_memory_mb()
