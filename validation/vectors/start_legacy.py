#!/usr/bin/env python3
"""Starts real Flink 1.9 TaskManagers and writes the memory that they log to legacy-started.jsonl. See README.md."""

import argparse
import re
import socket
import subprocess
import tempfile
from pathlib import Path

from generate import VECTORS, read_lines, write_lines
from oracle import Record, tool

# In the order in which they are logged.
LOGGED = {
    "max_heap_mb": r"Maximum heap size: (\d+) MiBytes",
    "network_buffers": r"number of memory segments: (\d+)",
    "managed_mb": r"Limiting managed memory to (?:[^(\n]*\()?(\d+) MB",
}
# The container's MB, the collector, and whether managed memory is fixed, as the ResourceManager does on YARN.
STARTS = [
    (4096, "Parallel", True),
    (4096, "G1", True),
    (30000, "Parallel", True),
    (2048, "Parallel", False),
    (4096, "Parallel", False),
    (4096, "G1", False),
    (30000, "Parallel", False),
]
LOG4J = """\
log4j.rootLogger=INFO, out
log4j.appender.out=org.apache.log4j.ConsoleAppender
log4j.appender.out.layout=org.apache.log4j.SimpleLayout
"""


def logged_sizes(home: Path, flags: list[str], config: dict[str, str]) -> dict[str, int]:
    """Runs a TaskManager until it has logged every size. With no JobManager, it would wait five minutes."""
    sizes: dict[str, int] = {}
    with tempfile.TemporaryDirectory() as directory:
        work = Path(directory)
        settings = {"jobmanager.rpc.address": "127.0.0.1", "taskmanager.host": "127.0.0.1", **config}
        (work / "flink-conf.yaml").write_text("".join(f"{key}: {value}\n" for key, value in settings.items()))
        (work / "log4j.properties").write_text(LOG4J)
        java = [tool(8, "java"), *flags, "-XX:TieredStopAtLevel=1", f"-Djava.io.tmpdir={work}"]
        paths = ["-Dlog4j.configuration=file:log4j.properties", "-cp", str(home / "lib/*")]
        main = ["org.apache.flink.runtime.taskexecutor.TaskManagerRunner", "--configDir", "."]
        with subprocess.Popen(java + paths + main, cwd=work, stdout=subprocess.PIPE, text=True) as process:
            for line in process.stdout or []:
                for name, pattern in LOGGED.items():
                    if found := re.search(pattern, line):
                        sizes[name] = int(found[1])
                if sizes.keys() == LOGGED.keys():
                    process.kill()
                    return sizes
    raise SystemExit(f"the TaskManager with {' '.join(flags)} ended after logging only {sizes}")


def start(home: Path, megabytes: int, collector: str, as_on_yarn: bool) -> Record:
    """Its flags are those that Flink's classes derive for a container with no other settings."""
    expect = next(
        vector["expect"]
        for vector in read_lines(VECTORS / "legacy-memory.jsonl")
        if not vector["config"] and vector["container_mb"] == vector["granted_mb"] == megabytes
    )
    heap, direct = expect["heap_mb"], expect["direct_mb"]
    flags = [f"-Xms{heap}m", f"-Xmx{heap}m", f"-XX:MaxDirectMemorySize={direct}m", f"-XX:+Use{collector}GC"]
    config = {"taskmanager.memory.size": f"{expect['managed']}b"} if as_on_yarn else {}
    logged = logged_sizes(home, flags, config)
    return {"flink": "1.9", "container_mb": megabytes, "jvm_args": flags, "config": config, "logged": logged}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path, help="the folder of Flink 1.9.3")
    home = parser.parse_args().home.resolve()
    # Flink 1.9 listens on every interface, whatever taskmanager.host says.
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        parser.error("run this in a network namespace that has only the loopback interface")
    write_lines(VECTORS / "legacy-started.jsonl", [start(home, *case) for case in STARTS])


if __name__ == "__main__":
    main()
