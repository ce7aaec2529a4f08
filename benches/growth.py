#!/usr/bin/env python3
"""Times `run` on scenarios of many shapes, each at sizes that grow tenfold. Prints Markdown."""

import csv
import tempfile
from pathlib import Path

from timing import in_turns, once, parser
from workloads import BY_APPLICATIONS, BY_NODES, BY_OPERATORS

SERIES = [
    ("Nodes", (1, 100, 1000, 10_000), BY_NODES),
    ("Operators", (3, 50, 500), BY_OPERATORS),
    ("Applications", (1, 20, 200), BY_APPLICATIONS),
]


def command(binary: str, path: Path, text: str) -> list[str]:
    """Writes the scenario. A job that fails early would time nothing, so all must run."""
    path.write_text(text)
    arguments = [binary, "run", str(path), "--format", "csv"]
    for row in csv.DictReader(once(arguments, path.parent)[1].splitlines()):
        if row["outcome"] not in ("ok", "lagging"):
            raise SystemExit(f"{row['outcome']}: {row['limit_message']}\n{text[:2000]}")
    return arguments


def main() -> None:
    """Prints a table for each thing that grows."""
    options = parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for heading, sizes, shapes in SERIES:
            print(f"| {heading} |", *(f"{size:,} |" for size in sizes), "Last step | Memory | Last step |")
            print("|---|" + "--:|" * (len(sizes) + 3))
            for shape, text in shapes.items():
                commands = [command(options.binary, folder / f"{size}.toml", text(size)) for size in sizes]
                costs = in_turns(commands, folder, options.runs)
                before, last = costs[-2:]
                print(f"| {shape} |", *(f"{cost.time()} |" for cost in costs), end=" ")
                print(
                    f"{last.seconds / before.seconds:.1f}× | {last.mib:.0f} MiB | {last.mib / before.mib:.1f}× |"
                )
            print(flush=True)


if __name__ == "__main__":
    main()
