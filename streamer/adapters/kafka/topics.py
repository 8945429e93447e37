"""The topics that the service keeps for itself."""

from streamer.adapters.kafka.cluster import Cluster, TopicPlan
from streamer.config import Config
from streamer.errors import StateError, StreamerError

# State never expires by age; workers delete what they no longer need, and small segments free the disk soon after.
_STATE = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1", "segment.bytes": str(32 << 20)}


def topic_name(config: Config, role: str) -> str:
    return f"{config.name}.{role}"


def plans(config: Config) -> list[TopicPlan]:
    return [
        TopicPlan(topic_name(config, "deltas"), 1, _STATE),
        TopicPlan(topic_name(config, "snapshots"), config.shards, _STATE),
        TopicPlan(topic_name(config, "summaries"), 1, {"cleanup.policy": "compact", "segment.bytes": str(64 << 20)}),
        TopicPlan(topic_name(config, "alerts"), 1, {}),
        TopicPlan(topic_name(config, "rejected"), 1, {}),
    ]


async def ensure(cluster: Cluster, wanted: list[TopicPlan]) -> dict[str, int]:
    """Returns each topic's number of partitions."""
    counts = await cluster.wire.partition_counts(plan.name for plan in wanted)
    missing = [plan for plan in wanted if plan.name not in counts]
    if missing and not cluster.kafka.create_topics:
        needs = "".join(
            f"\n  {plan.name}: {plan.partitions} partitions {dict(plan.settings) or ''}" for plan in missing
        )
        raise StreamerError(f"kafka.create_topics is false, so these topics must be created first:{needs}")
    return counts | (await cluster.create(missing) if missing else {})


async def ensure_own(cluster: Cluster, config: Config) -> dict[str, int]:
    counts = await ensure(cluster, plans(config))
    snapshots = topic_name(config, "snapshots")
    if counts[snapshots] != config.shards:
        raise StateError(
            f"shards: {snapshots} holds {counts[snapshots]} shards, not {config.shards}. "
            "Set it back, or start afresh under another name."
        )
    return counts
