#!/usr/bin/env python3
"""Captures a live job with slotsim, predicts three other deployments of it, and only then measures them."""

import argparse
import json
import os
import subprocess
import time
from pathlib import Path

import measure
from campaign import Spec, network, process
from cluster import REST_PORT

ARGS = {
    "keys": 50_000,
    "zipf_exponent": 0.8,
    "record_bytes": 200,
    "rounds": 3000,
    "profile_rate": 1000,
    "lookup_every": 8,
    "block_us": 1000,
    "window_ms": 2000,
}
JOB = Spec(
    "live",
    "WindowJoin",
    ARGS,
    {},
    {
        **process(3072),
        **network(256),
        "execution.checkpointing.interval": "10s",
        "execution.checkpointing.dir": "file://{work}/checkpoints",
    },
    warmup_s=28,
    window_s=20,
)
# Captured with Flink's own lag of the metrics, which the other experiments shorten.
CAPTURED = JOB.at("p3-s4", 3, 4, {"metrics.fetcher.update-interval": 10_000})
OTHERS = [JOB.at("p6-s8", 6, 8), JOB.at("p10-2x5", 10, 5, taskmanagers=2), JOB.at("p24-s24", 24, 24)]


def slotsim(*args: object) -> str:
    binary = os.environ.get("SLOTSIM", "slotsim")
    return subprocess.run([binary, *map(str, args)], stdout=subprocess.PIPE, text=True, check=True).stdout


def capture(out: Path) -> None:
    path = out / "capture.jsonl"
    with measure.cluster_for(CAPTURED) as cluster:
        cluster.submit(CAPTURED.main, CAPTURED.args, CAPTURED.parallelism)
        time.sleep(CAPTURED.warmup_s)
        slotsim("capture", f"http://127.0.0.1:{REST_PORT}", "--window", "20s", "--force", "-o", path)
    path.write_text(measure.scrub(path.read_text(), cluster))


def predict(out: Path) -> None:
    slotsim("import", "--capture", out / "capture.jsonl", "--force", "-o", out / "job.toml")
    predictions = {}
    for spec in OTHERS:
        [result] = json.loads(
            slotsim(
                "run",
                out / "job.toml",
                "--format",
                "json",
                "-D",
                f"parallelism.default={spec.parallelism}",
                "-D",
                f"taskmanager.numberOfTaskSlots={spec.slots}",
                "--set",
                f"flink.taskmanagers={spec.taskmanagers}",
            )
        )
        predictions[spec.name] = {
            key: result[key] for key in ("outcome", "throughput_rps", "cpu_cores", "limit")
        }
    (out / "predictions.json").write_text(json.dumps(predictions, indent=1) + "\n")


def compare(out: Path) -> None:
    predictions = json.loads((out / "predictions.json").read_text())
    for spec in OTHERS:
        record, predicted = measure.run(spec, out / spec.name), predictions[spec.name]["throughput_rps"]
        measured = record["measured"].get("throughput_rps")
        if predicted and measured:
            verdict = (
                f"predicted {predicted:.0f}/s, measured {measured:.0f}/s: {predicted / measured - 1:+.1%}"
            )
        else:
            verdict = f"predicted {predictions[spec.name]['outcome']}, measured {record['outcome']}"
        print(f"{spec.name}: {verdict}", flush=True)


if __name__ == "__main__":
    steps = {step.__name__: step for step in (capture, predict, compare)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, help="receives the capture, the scenario, the predictions and the runs"
    )
    parser.add_argument("--only", choices=steps, help="one step, so that predictions can be committed first")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for name in [options.only] if options.only else steps:
        steps[name](options.folder)
