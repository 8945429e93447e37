"""The topics that the service keeps for itself."""

from streamer.adapters.kafka.cluster import Cluster, TopicPlan
from streamer.config import Config
from streamer.errors import StateError, StreamerError
from streamer.times import DAY, MILLISECOND, MINUTE

# A broker frees and compacts only closed segments, so a quiet topic must close them by age too.
_SHORT_SEGMENTS = {"segment.bytes": str(32 << 20), "segment.ms": str(2 * MINUTE // MILLISECOND)}
# State never expires by age; workers delete what they no longer need.
_STATE = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1", **_SHORT_SEGMENTS}
# Every live stream is published again within five minutes, so a reader needs no older tombstone.
_LATEST = {"cleanup.policy": "compact", "delete.retention.ms": str(5 * MINUTE // MILLISECOND), **_SHORT_SEGMENTS}
_HISTORY = {"cleanup.policy": "delete", "retention.ms": str(30 * DAY // MILLISECOND)}


def topic_name(config: Config, role: str) -> str:
    return f"{config.name}.{role}"


def plans(config: Config) -> list[TopicPlan]:
    return [
        TopicPlan(topic_name(config, "deltas"), 1, _STATE),
        TopicPlan(topic_name(config, "snapshots"), config.shards, _STATE),
        TopicPlan(topic_name(config, "summaries"), 1, _LATEST),
        TopicPlan(topic_name(config, "alerts"), 1, _HISTORY),
        TopicPlan(topic_name(config, "rejected"), 1, _HISTORY),
    ]


def rights(config: Config) -> dict[str, tuple[str, ...]]:
    """The operations that the service needs on each topic. Each implies Describe, and trimming takes Delete."""
    sources = [topic for source in config.used_sources for topic in config.topics_of(source)]
    needs: dict[str, tuple[str, ...]] = dict.fromkeys(sources, ("Read",))
    for plan in plans(config):
        more = ("Read", "Write", "Delete") if plan.settings is _STATE else ("Write",)
        needs[plan.name] = tuple(dict.fromkeys(needs.get(plan.name, ()) + more))
    return needs


async def ensure(cluster: Cluster, wanted: list[TopicPlan]) -> dict[str, int]:
    """Returns each topic's number of partitions."""
    counts = await cluster.wire.partition_counts(plan.name for plan in wanted)
    missing = [plan for plan in wanted if plan.name not in counts]
    if missing and not cluster.kafka.create_topics:
        raise StreamerError(
            "kafka.create_topics is false, so these topics must be created first: "
            f"{', '.join(plan.name for plan in missing)}; `streamer topics` prints the commands for the service's own"
        )
    return counts | (await cluster.create(missing) if missing else {})


async def ensure_own(cluster: Cluster, config: Config) -> dict[str, int]:
    await cluster.check_rights(rights(config), config.name)
    wanted = plans(config)
    counts = await cluster.wire.partition_counts(plan.name for plan in wanted)
    if len(counts) < len(wanted):
        counts = await ensure(cluster, wanted)
        # A broker tells the rights on a topic only once it exists.
        await cluster.check_rights(rights(config), config.name)
    snapshots = topic_name(config, "snapshots")
    if counts[snapshots] != config.shards:
        raise StateError(
            f"shards: {snapshots} holds {counts[snapshots]} shards, not {config.shards}. "
            "Set it back, or start afresh under another name."
        )
    return counts
