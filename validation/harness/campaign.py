"""The experiments. Within a family only the configuration changes, never the job or its arguments."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from cluster import Json


@dataclass(frozen=True)
class Spec:
    family: str
    main: str
    args: Json
    facts: Json
    config: Json = field(default_factory=dict)
    version: str = "1.20.3"
    batch: bool = False
    name: str = ""
    parallelism: int = 2
    slots: int = 2  # per TaskManager
    taskmanagers: int = 1
    calibration: bool = False
    repeat_of: str = ""
    warmup_s: int = 12
    window_s: int = 15
    timeout_s: int = 75
    favour_jit: bool = True

    def at(self, name: str, parallelism: int, slots: int, config: Json | None = None, **changes: Any) -> Self:
        return replace(
            self,
            name=name,
            parallelism=parallelism,
            slots=slots,
            config={**self.config, **(config or {})},
            **changes,
        )

    def settings(self) -> Json:
        """The Flink keys that the experiment chooses."""
        return {
            "taskmanager.numberOfTaskSlots": self.slots,
            "parallelism.default": self.parallelism,
            **self.config,
        }

    def again(self, n: int = 2) -> Self:
        return replace(self, name=f"{self.name}-r{n}", repeat_of=self.name, calibration=False)


def managed(mib: int) -> Json:
    return {"taskmanager.memory.managed.size": f"{mib}m"}


def network(mib: int) -> Json:
    return {"taskmanager.memory.network.min": f"{mib}m", "taskmanager.memory.network.max": f"{mib}m"}


def sort_job(records: int, **facts: str) -> tuple[Json, Json]:
    args = {"records": records, "record_bytes": 100}
    return args, {
        **args,
        "record_type": "Tuple2<Long, byte[88]>",
        "keys": "distinct, uniform Long",
        "payload": "incompressible",
        **facts,
    }


def sort_base(family: str, records: int) -> Spec:
    return Spec(
        family,
        "BatchSort",
        *sort_job(records, api="DataStream BATCH", exchange="hash, blocking"),
        {"execution.runtime-mode": "BATCH", "taskmanager.memory.task.heap.size": "896m", **network(512)},
        batch=True,
    )


def batch_sort() -> list[Spec]:
    base = sort_base("batch-sort", 8_000_000)
    calibration = base.at("p20-s30-m1536", 20, 30, managed(1536), calibration=True)
    return [
        calibration,
        base.at("p20-s20-m1536", 20, 20, managed(1536)),
        base.at("p20-s20-m256", 20, 20, managed(256)),
        base.at("p2-s2-m1536", 2, 2, managed(1536)),
        base.at("p2-s3-m1536", 2, 3, managed(1536)),
        base.at("p2-s6-m1536", 2, 6, managed(1536)),
        base.at("p2-s2-m8", 2, 2, managed(8)),
        base.at("p20-2x15-m768", 20, 15, managed(768), taskmanagers=2),
        base.at("p20-2x10-m768", 20, 10, managed(768), taskmanagers=2),
        calibration.again(),
        calibration.again(3),
    ]


def batch_sort_large() -> list[Spec]:
    """The same job on twice the data."""
    base = sort_base("batch-sort-large", 16_000_000)
    return [
        base.at("p20-s30-m3072", 20, 30, managed(3072), calibration=True),
        base.at("p20-s20-m3072", 20, 20, managed(3072)),
    ]


def batch_sort_legacy() -> list[Spec]:
    def memory(heap_mib: int, fraction: float, off_heap: str = "false") -> Json:
        return {
            "taskmanager.heap.size": f"{heap_mib}m",
            "taskmanager.memory.fraction": fraction,
            "taskmanager.memory.off-heap": off_heap,
        }

    # Standalone scripts pick G1; a YARN container on JDK 8 gets the JVM's default, which is Parallel.
    base = Spec(
        "batch-sort-legacy",
        "DataSetSort",
        *sort_job(16_000_000, api="DataSet", exchange="hash, pipelined"),
        {"env.java.opts.taskmanager": "-XX:+UseParallelGC"},
        version="1.9.3",
        batch=True,
    )
    calibration = base.at("p20-s30-h4096-f07", 20, 30, memory(4096, 0.7), calibration=True)
    return [
        calibration,
        base.at("p20-s20-h4096-f07", 20, 20, memory(4096, 0.7)),
        base.at("p20-s20-h4096-f03", 20, 20, memory(4096, 0.3)),
        base.at("p20-s20-h4096-f05", 20, 20, memory(4096, 0.5)),
        base.at("p20-s20-h4096-f09", 20, 20, memory(4096, 0.9)),
        base.at("p20-s20-h4096-f07-offheap", 20, 20, memory(4096, 0.7, "true")),
        base.at("p20-s20-h2048-f07", 20, 20, memory(2048, 0.7)),
        base.at(
            "p20-s20-h4096-f07-g1", 20, 20, {**memory(4096, 0.7), "env.java.opts.taskmanager": "-XX:+UseG1GC"}
        ),
        calibration.again(),
    ]


def process(mib: int) -> Json:
    return {"taskmanager.memory.process.size": f"{mib}m"}


def lookup_base(family: str, keys: int, zipf_exponent: float = 0) -> Spec:
    args = {"keys": keys, "zipf_exponent": zipf_exponent, "record_bytes": 1000, "block_us": 1000}
    facts = {
        **args,
        "key_type": "Long 0..keys-1",
        "key_distribution": "Zipf, rank k is key k-1" if zipf_exponent else "uniform",
    }
    return Spec(
        family,
        "StreamLookup",
        args,
        facts,
        {**process(4096), **network(512), "pipeline.max-parallelism": 128},
    )


def stream_lookup() -> list[Spec]:
    base = lookup_base("stream-lookup", 1_000_000)
    # With uneven key groups the in-flight buffers take a long time to settle.
    return [
        base.at("p10-s30", 10, 30, calibration=True),
        base.at("p4-s30", 4, 30),
        base.at("p20-s30", 20, 30, warmup_s=18),
        base.at("p30-s30", 30, 30, warmup_s=28),
        base.at("p20-2x15", 20, 15, taskmanagers=2, warmup_s=33),
        base.at("p50-s50", 50, 50, warmup_s=24),
        base.at("p100-s100", 100, 100, {**process(6144), **network(1280)}, warmup_s=42),
        base.at("p20-s20", 20, 20, warmup_s=20),
        base.at("p30-s30", 30, 30, warmup_s=18).again(),
        base.at("p10-s30", 10, 30, favour_jit=False).again(),
    ]


def stream_source_function() -> list[Spec]:
    """stream-lookup behind a SourceFunction, whose busy time Flink does not measure."""
    base = lookup_base("stream-source-function", 1_000_000)
    return [replace(base, args={**base.args, "source_function": True}).at("p4-s30", 4, 30, calibration=True)]


def stream_skew() -> list[Spec]:
    base = lookup_base("stream-skew", 10_000, 1.0)
    return [base.at(f"p{p}-s30", p, 30, calibration=p == 10) for p in (10, 4, 20, 30)]


def cpu_base(family: str, **extra: int) -> Spec:
    args = {"keys": 10_000, "record_bytes": 100, "rounds": 4000, **extra}
    return Spec(
        family,
        "StreamCpu",
        args,
        {**args, "key_type": "Long 0..keys-1", "key_distribution": "uniform"},
        process(2048),
    )


def stream_cpu() -> list[Spec]:
    base = cpu_base("stream-cpu")
    two = base.at("p2-s8", 2, 8)
    return [
        base.at("p1-s8", 1, 8, calibration=True),
        two,
        base.at("p4-s8", 4, 8),
        base.at("p8-s8", 8, 8),
        base.at("p2-2x1", 2, 1, taskmanagers=2),
        base.at("p2-s8-unchained", 2, 8, {"pipeline.operator-chaining.enabled": "false"}),
        two.again(),
        base.at("p1-s8", 1, 8, favour_jit=False).again(),
    ]


def stream_cpu_limited() -> list[Spec]:
    """The stream-cpu job below capacity: a family of its own because the rate is a job argument."""
    return [cpu_base("stream-cpu-limited", rate=60_000).at("p2-s8", 2, 8, calibration=True)]


def state_base(
    family: str, backend: str, keys: int, value_bytes: int, garbage_bytes: int, replace_every: int
) -> Spec:
    args = {
        "keys": keys,
        "preload": True,
        "record_bytes": 100,
        "value_bytes": value_bytes,
        "garbage_bytes": garbage_bytes,
        "replace_every": replace_every,
    }
    facts = {
        **args,
        "key_type": "Long 0..keys-1",
        "key_distribution": "uniform",
        "state_payload_bytes": keys * (8 + value_bytes),
    }
    return Spec(family, "StreamState", args, facts, {"state.backend.type": backend}, timeout_s=40)


def stream_heap() -> list[Spec]:
    base = replace(state_base("stream-heap", "hashmap", 1_000_000, 400, 1024, 20), warmup_s=10)
    calibration = base.at("p2-s2-t2560", 2, 2, process(2560), calibration=True)
    return [
        calibration,
        *(base.at(f"p2-s2-t{mib}", 2, 2, process(mib)) for mib in (6144, 2048, 1792, 1600, 1280)),
        base.at("p2-s2-t1792-managed0", 2, 2, {**process(1792), "taskmanager.memory.managed.fraction": 0}),
        base.at("p2-s6-t2560", 2, 6, process(2560)),
        calibration.again(),
    ]


def stream_rocksdb() -> list[Spec]:
    base = replace(state_base("stream-rocksdb", "rocksdb", 600_000, 1000, 0, 1), warmup_s=22, window_s=20)
    base = replace(base, config={**base.config, "taskmanager.memory.task.heap.size": "512m"})
    return [
        base.at("p2-s2-m512", 2, 2, managed(512), calibration=True),
        base.at("p2-s2-m2048", 2, 2, managed(2048)),
        base.at("p2-s8-m512", 2, 8, managed(512)),
        base.at("p2-s2-m128", 2, 2, managed(128)),
        base.at("p2-s2-m0", 2, 2, managed(0)),
        base.at("p2-s2-m512", 2, 2, managed(512), warmup_s=10).again(),
        base.at("p2-s2-m512", 2, 2, managed(512)).again(3),
    ]


def batch_join() -> list[Spec]:
    args = {"build_records": 6_000_000, "probe_records": 12_000_000, "record_bytes": 100}
    base = Spec(
        "batch-join",
        "DataSetJoin",
        args,
        {
            **args,
            "api": "DataSet",
            "strategy": "repartition, hybrid hash, build first",
            "matches_per_probe_record": 1,
        },
        {"taskmanager.memory.task.heap.size": "896m", **network(128)},
        batch=True,
    )
    return [
        base.at("p2-s2-m512", 2, 2, managed(512), calibration=True),
        base.at("p2-s2-m1024", 2, 2, managed(1024)),
        base.at("p2-s3-m1024", 2, 3, managed(1024)),
        base.at("p2-s2-m128", 2, 2, managed(128)),
    ]


def stream_checkpoint() -> list[Spec]:
    base = lookup_base("stream-checkpoint", 1_000_000)
    base = replace(
        base,
        warmup_s=6,
        window_s=18,
        config={
            **base.config,
            "execution.checkpointing.interval": "3s",
            "execution.checkpointing.dir": "file://{work}/checkpoints",
        },
    )
    return [
        base.at("p4-aligned", 4, 10, calibration=True),
        base.at("p4-unaligned", 4, 10, {"execution.checkpointing.unaligned.enabled": "true"}),
        base.at("p10-aligned", 10, 10),
        base.at("p4-aligned-debloat", 4, 10, {"taskmanager.network.memory.buffer-debloat.enabled": "true"}),
    ]


def start_only(family: str) -> Spec:
    return replace(lookup_base(family, 1_000_000), warmup_s=2, window_s=0)


def network_buffers() -> list[Spec]:
    """Pairs of runs one 32 KiB segment apart, either side of the expected limit."""

    def pair(name: str, parallelism: int, slots: int, taskmanagers: int, segments: int) -> list[Spec]:
        return [
            start_only("network-buffers").at(
                f"{name}-n{n}",
                parallelism,
                slots,
                {f"taskmanager.memory.network.{bound}": f"{n * 32}kb" for bound in ("min", "max")},
                taskmanagers=taskmanagers,
            )
            for n in (segments, segments - 1)
        ]

    return [
        *pair("p20-1x20", 20, 20, 1, 440),
        *pair("p20-2x10", 20, 10, 2, 420),
        *pair("p20-2x15", 20, 15, 2, 480),
    ]


def slot_placement() -> list[Spec]:
    base = replace(start_only("slot-placement"), taskmanagers=2)
    return [
        base.at("p20-2x15-default", 20, 15),
        base.at("p20-2x15-spread", 20, 15, {"cluster.evenly-spread-out-slots": "true"}),
    ]


FAMILIES = [
    batch_sort,
    batch_sort_large,
    batch_sort_legacy,
    batch_join,
    stream_lookup,
    stream_source_function,
    stream_skew,
    stream_cpu,
    stream_cpu_limited,
    stream_heap,
    stream_rocksdb,
    stream_checkpoint,
    network_buffers,
    slot_placement,
]
SPECS = {f"{spec.family}/{spec.name}": spec for family in FAMILIES for spec in family()}
