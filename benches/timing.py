"""Timing the binary as a whole process."""

import argparse
import statistics
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
LONG_SECONDS = 10


class Cost(NamedTuple):
    """What one command took."""

    seconds: float
    mib: float

    def time(self) -> str:
        """For a table."""
        return f"{self.seconds * 1000:.0f} ms" if self.seconds < 1 else f"{self.seconds:.1f} s"


def parser(description: str) -> argparse.ArgumentParser:
    """The options that all timing scripts take."""
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--binary", default=str(ROOT / "target/release/slotsim"))
    options.add_argument("--runs", type=int, default=5)
    return options


def once(command: list[str], folder: Path) -> tuple[Cost, str]:
    """With its output. GNU time reports the peak: a child of this process would inherit Python's own."""
    start = time.perf_counter()
    with (folder / "stdout").open("w+") as output:
        timed = ["/usr/bin/time", "-f", "%M", *command]
        done = subprocess.run(
            timed, cwd=folder, stdout=output, stderr=subprocess.PIPE, text=True, check=False
        )
        seconds = time.perf_counter() - start
        if done.returncode:
            raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
        output.seek(0)
        return Cost(seconds, int(done.stderr.split()[-1]) / 1024), output.read(2**20)


def in_turns(commands: list[list[str]], folder: Path, runs: int) -> list[Cost]:
    """The median of each. They take turns, so that the machine's noise falls on all; long ones run once."""
    rounds: list[list[Cost]] = []
    while len(rounds) < runs and all(cost.seconds < LONG_SECONDS for costs in rounds for cost in costs):
        rounds.append([once(command, folder)[0] for command in commands])
    return [Cost(*map(statistics.median, zip(*costs, strict=True))) for costs in zip(*rounds, strict=True)]
