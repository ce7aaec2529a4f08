#!/usr/bin/env python3
"""Adds Flink releases to the test vectors and to slotsim's option tables, or asks them again. See README.md."""

import argparse
import csv
import itertools
import json
import re
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cases
from oracle import HERE, Record, Release, numbers

ROOT = HERE.parents[1]
VECTORS = ROOT / "tests/vectors"
CONFIG_FILES = VECTORS / "config-files"
OPTIONS = ROOT / "sim/flink/options.csv"
OTHER_OPTIONS = ROOT / "sim/flink/other_keys.txt"

SIZING_KEYS = re.compile(
    r"memory|heap|slot|network|buffer|sort|hash|shuffle|checkpoint|restart-strategy|failover|heartbeat|^yarn\.|parallelism"
    r"|scheduler|load-balanc|cpu|^containerized|^resourcemanager\.|^taskmanager\.runtime|^table\.exec\.(resource|spill|mini-batch)"
    r"|^state\.backend(\.type|\.incremental|\.local-recovery)?$|^state\.backend\.rocksdb\.(block|thread|compaction|predefined|timer)"
    r"|^execution\.(runtime-mode|batch|state-recovery)|^pipeline\.operator-chaining|^cluster\.(fine-grained|declarative)"
    r"|registration|(akka|pekko)\.(ask\.timeout|framesize)|^task\.cancellation"
)
OTHER_KEYS = re.compile(
    r"^(\$internal|internal|metrics|traces|security|python|kubernetes|mesos|rest|web|queryable-state|query|sink|scan|dstl|job-event"
    r"|high-availability|yarn\.security|taskmanager\.debug)\.|\.metrics\.|^shuffle$|auto-type-registration"
)
PATH_KEYS = re.compile(r"^(\$internal\.|pipeline\.(jars|classpaths)$|yarn\.flink-dist-jar$)")

CONFIG_LOADS = [
    ("1.17", "flink-conf.yaml"),
    ("1.20", "flink-conf.yaml"),
    ("1.20", "config.yaml"),
    ("2.2", "config.yaml"),
]


def resource(pair: cases.Resource) -> Record:
    return {"memory_mb": pair[0], "vcores": pair[1]}


def queue_questions(release: Release, work: Path) -> None:
    flink: Record = {"flink": release.minor}
    if release.number >= (1, 10):
        for config in cases.taskmanager(release.minor):
            release.ask("taskmanager-memory", {**flink, "config": config}, "taskmanager", config)
    if release.number >= (1, 11):
        for config in cases.jobmanager(release.minor):
            release.ask("jobmanager-memory", {**flink, "config": config}, "jobmanager", config)
    else:
        for megabytes, config in cases.legacy_jobmanager():
            release.ask(
                "legacy-jobmanager",
                {**flink, "container_mb": megabytes, "config": config},
                "legacy_jobmanager",
                config,
                megabytes,
            )
    if release.minor == "1.9":
        for requested, granted, slots, config in cases.legacy():
            record = {
                **flink,
                "container_mb": requested,
                "granted_mb": granted,
                "slots": slots,
                "config": config,
            }
            release.ask("legacy-memory", record, "legacy", config, requested, granted, slots)
    for record in cases.key_groups():
        release.ask("key-groups", record, *record.values())
    if release.minor == "1.20":
        for calculator, *sizes in cases.normalize():
            record = dict(
                zip(["request", "minimum", "maximum", "increment"], map(resource, sizes), strict=True)
            )
            release.ask(
                "yarn-normalize", {"calculator": calculator, **record}, "normalize", calculator, *sizes
            )
    for config, minimum, maximum in cases.requests(release.minor):
        record = {**flink, "config": config, "minimum": resource(minimum), "maximum": resource(maximum)}
        release.ask("yarn-request", record, "request", config, minimum, maximum)
    base = cases.base_config(release.minor)
    for command in cases.COMMANDS:
        release.ask(
            "yarn-cli", {**flink, "command": command, "base": base}, "cli", base, *shlex.split(command)
        )
    for files in config_directories(release.minor):
        directory = Path(tempfile.mkdtemp(dir=work))
        for name, source in files.items():
            shutil.copy(CONFIG_FILES / source, directory / name)
        release.ask("config-files/expected", {**flink, "files": files}, "load", directory)
    release.ask("defaults", flink, "options")


def config_directories(minor: str) -> Iterator[dict[str, str]]:
    """Yields the content of a conf directory as {name in it: sample file}."""
    samples = sorted(path.name for path in CONFIG_FILES.glob("*.yaml"))
    for version, name in CONFIG_LOADS:
        if version == minor:
            yield from ({name: sample} for sample in samples)
    if minor in ("1.18", "1.19", "1.20", "2.0", "2.2"):
        yield {"flink-conf.yaml": samples[0], "config.yaml": samples[1]}
    if minor in ("1.18", "1.19"):
        yield {"config.yaml": samples[1]}
    if minor in ("2.0", "2.2"):
        yield {"flink-conf.yaml": samples[0]}


def tidy_command(record: Record) -> Record:
    """Keeps what the command line changed, less the paths on this machine."""
    if "config" in record:
        record["set"] = {
            key: value
            for key, value in record.pop("config").items()
            if record["base"].get(key) != value and not PATH_KEYS.search(key)
        }
    return record


def read_lines(path: Path) -> list[Record]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def write_lines(path: Path, records: list[Record]) -> None:
    lines = (json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n" for record in records)
    path.write_text("".join(lines), encoding="utf-8")


def merge_vectors(name: str, minor: str, records: list[Record]) -> None:
    """Puts one release's rows in place of those that it had."""
    path = VECTORS / f"{name}.jsonl"
    stored = read_lines(path)
    if "flink" in records[0]:
        others = [record for record in stored if record["flink"] != minor]
        records = sorted(others + records, key=lambda record: numbers(record["flink"]))
    elif name == "key-groups" and records != stored:
        raise SystemExit(f"Flink {minor} assigns key groups differently from earlier releases")
    write_lines(path, records)


def is_sizing(key: str) -> bool:
    return bool(SIZING_KEYS.search(key)) and not OTHER_KEYS.search(key)


def merge_options(minor: str, options: list[Record]) -> None:
    """Writes one row for each run of releases in which an option stays the same."""
    minors = sorted({record["flink"] for record in read_lines(VECTORS / "yarn-request.jsonl")}, key=numbers)
    header, *rows = csv.reader(OPTIONS.read_text(encoding="utf-8").splitlines())
    table: dict[str, dict[str, list[str]]] = {}
    for key, first, last, *facts in rows:
        span = minors[minors.index(first) : minors.index(last) + 1]
        table.setdefault(key, {}).update({other: facts for other in span if other != minor})
    # Where two fields declare one key, the one that is not deprecated comes last and wins.
    for option in sorted(options, key=lambda option: not option["deprecated"]):
        if is_sizing(option["key"]):
            table.setdefault(option["key"], {})[minor] = [
                re.sub(r"[\w.]*[.$]", "", option["type"])[len("ConfigOption<") : -1],
                "<none>" if option["default"] is None else option["default"],
                str(option["deprecated"]).lower(),
                " ".join(option["deprecated_keys"]),
                " ".join(option["fallback_keys"]),
            ]
    with OPTIONS.open("w", newline="", encoding="utf-8") as file:
        out = csv.writer(file, lineterminator="\n")
        out.writerow(header)
        for key, by_minor in sorted(table.items()):
            for same, group in itertools.groupby(minors, by_minor.get):
                span = list(group)
                if same:
                    out.writerow([key, span[0], span[-1], *same])


def merge_other_keys(options: list[Record]) -> None:
    """Keeps the names of all other options, by which `explain` tells a real key from a misspelt one."""
    keys = set(OTHER_OPTIONS.read_text(encoding="utf-8").split())
    for option in options:
        if not is_sizing(option["key"]) and "." in option["key"]:
            keys.update([option["key"], *option["deprecated_keys"]])
    OTHER_OPTIONS.write_text("".join(f"{key}\n" for key in sorted(keys)), encoding="utf-8")


def add(release: Release, cache: Path) -> None:
    with tempfile.TemporaryDirectory() as directory:
        queue_questions(release, Path(directory))
        outputs = release.answers(cache, Path(directory))
    [scan] = outputs.pop("defaults")
    outputs["yarn-cli"] = [tidy_command(record) for record in outputs["yarn-cli"]]
    for name, records in outputs.items():
        merge_vectors(name, release.minor, records)
    merge_options(release.minor, scan["options"])
    merge_other_keys(scan["options"])
    print(f"{release.version}: {sum(map(len, outputs.values()))} answers, {len(scan['options'])} options")
    if scan["unloadable"]:
        print("  options not read from:", *scan["unloadable"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("releases", nargs="+", metavar="RELEASE", help="with its patch level, such as 2.3.0")
    parser.add_argument("--cache", type=Path, default=ROOT / "target/flink-jars", help="where jars are kept")
    arguments = parser.parse_args()
    for version in arguments.releases:
        if not re.fullmatch(r"\d+\.\d+\.\d+", version) or numbers(version) < (1, 9):
            parser.error(f"{version} is not a release from 1.9.0 on, with its patch level")
        add(Release(version), arguments.cache.resolve())


if __name__ == "__main__":
    main()
