"""Scenarios of one shape at any size."""

from collections.abc import Callable

KEYED = 'exchange = "hash"\nkeys = 5000000\nzipf = 0.6\n'
NOISY = 'load.noise = { spread = 0.2, every = "20 s" }\n'
ROCKSDB = '"state.backend.type" = "rocksdb"\n'
PATIENT = '"execution.checkpointing.timeout" = "1 h"\n'


def cluster(nodes: int, parallelism: int, config: str = "", process: str = "96 GiB") -> str:
    """An hour on nodes of 12 cores, with a checkpoint every 30 s."""
    return f"""format = 1
duration = "1 h"
replications = 1
cluster = {{ nodes = {nodes}, cores = 12, memory = "200 GiB" }}
yarn."yarn.scheduler.capacity.maximum-am-resource-percent" = 1
[flink]
version = "1.20"
slots = 3
parallelism = {parallelism}
taskmanager_memory = "{process}"
jobmanager_memory = "{process}"
managed_fraction = 0.2
[flink.config]
"taskmanager.memory.network.fraction" = 0.5
"execution.checkpointing.interval" = "30 s"
"restart-strategy.type" = "exponential-delay"
{config}"""


def job(mode: str, *operators: tuple[str, str], name: str = "job", table: str = "job") -> str:
    """Each operator is its kind and its other fields, and is named by its position."""
    tables = (
        f'[[{table}.operator]]\nname = "o{position}"\nkind = "{kind}"\n{fields}\n'
        for position, (kind, fields) in enumerate(operators)
    )
    return f'[[{table}]]\nname = "{name}"\nmode = "{mode}"\n' + "".join(tables)


def stream(rate: int) -> tuple[str, str]:
    """A source under a noisy load."""
    return "source", f"rate = {rate}\n{NOISY}"


def files(records: int) -> tuple[str, str]:
    """A bounded source."""
    return "source", f'records = {records}\nio = "disk"'


def keyed(kind: str, gib: float, more: str = "") -> tuple[str, str]:
    """An operator with skewed keys and state."""
    return kind, f'{KEYED}state = "{gib} GiB"\n{more}'


def applications(count: int, apart: int, mode: str, *operators: tuple[str, str]) -> str:
    """Like applications, which arrive `apart` seconds after each other."""
    return "".join(
        f'[[application]]\nname = "a{number}"\narrival = "{number * apart} s"\n'
        + job(mode, *operators, name=f"j{number}", table="application.job")
        for number in range(count)
    )


def on_nodes(nodes: int, mode: str, *operators: tuple[str, str], config: str = "") -> str:
    """One job with three subtasks for each node."""
    return cluster(nodes, 3 * nodes, config) + job(mode, *operators)


def inputs(count: int) -> str:
    """The first operators, as the inputs of another."""
    return f"inputs = {[f'o{position}' for position in range(count)]}"


Shapes = dict[str, Callable[[int], str]]

BY_NODES: Shapes = {
    "a keyed stream": lambda n: on_nodes(n, "streaming", stream(10_000 * n), keyed("aggregate", n)),
    "a stream without a shuffle": lambda n: on_nodes(
        n, "streaming", stream(100_000 * n), ("map", f'state = "{n} GiB"\ncpu = "20 us"')
    ),
    "the same, losing a TaskManager every 5 min": lambda n: (
        on_nodes(n, "streaming", stream(10_000 * n), ("map", f'state = "{n} GiB"'))
        + '[[event]]\nevery = "5 min"\nlose = "taskmanager"\n'
    ),
    "a window of 1 min": lambda n: on_nodes(
        n, "streaming", stream(10_000 * n), keyed("window", n, 'window = "1 min"')
    ),
    "growing state in RocksDB": lambda n: on_nodes(
        n, "streaming", stream(1000 * n), keyed("aggregate", n, f'state_growth = "{n} MB/s"'), config=ROCKSDB
    ),
    "a skewed sort": lambda n: on_nodes(n, "batch", files(10**8 * n), ("sort", KEYED)),
    "the same as a dataset": lambda n: on_nodes(n, "dataset", files(10**8 * n), ("sort", KEYED)),
}
BY_OPERATORS: Shapes = {
    "a chain of shuffles in RocksDB": lambda n: (
        cluster(100, 256, ROCKSDB) + job("streaming", stream(1000), *[keyed("map", 1)] * (n - 1))
    ),
    "a chain of sorts": lambda n: (
        cluster(100, 256) + job("batch", files(10**9), *[("sort", KEYED)] * (n - 1))
    ),
    "sources into one join": lambda n: (
        cluster(20, 48) + job("streaming", *[stream(1000)] * (n - 1), keyed("join", 1, inputs(n - 1)))
    ),
    "separate pipelines": lambda n: (
        cluster(20, 48) + job("streaming", *[stream(1000), keyed("map", 0.01)] * (n // 2))
    ),
}
BY_APPLICATIONS: Shapes = {
    "streams with cores to spare": lambda n: (
        cluster(3 * n, 12) + applications(n, 1, "streaming", stream(100_000), keyed("map", 1))
    ),
    "sorts that queue for 50 nodes": lambda n: (
        cluster(50, 24) + applications(n, 20, "batch", files(10**9), ("sort", KEYED))
    ),
    "streams that all share 100 nodes, and fill them at 200": lambda n: (
        cluster(100, 96, PATIENT, process="2 GiB")
        + applications(n, 1, "streaming", stream(70_000), keyed("map", 1, 'cpu = "80 us"'))
    ),
}
