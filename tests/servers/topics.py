"""Fills and reads topics with aiokafka's ordinary clients, which share no code with the product's fetching."""

import asyncio
import json

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic


def with_admin(address, work):
    async def run():
        admin = AIOKafkaAdminClient(bootstrap_servers=address)
        await admin.start()
        try:
            return await work(admin)
        finally:
            await admin.close()

    return asyncio.run(run())


def create_topic(address, name, partitions=1, replicas=1, **settings):
    settings = {key.replace("_", "."): each for key, each in settings.items()}
    topic = NewTopic(name, partitions, replicas, topic_configs=settings)
    response = with_admin(address, lambda admin: admin.create_topics([topic]))
    assert response.topic_errors[0][1] == 0, response


def produce(address, topic, records, compression="lz4", batch_bytes=256 << 10):
    """`records` are (partition, key, value)."""

    async def run():
        options = {"compression_type": compression, "max_batch_size": batch_bytes, "enable_idempotence": True}
        async with AIOKafkaProducer(bootstrap_servers=address, **options) as producer:
            batches, sent = {}, []
            for partition, key, value in records:
                if partition not in batches:
                    batches[partition] = producer.create_batch()
                if batches[partition].append(key=key, value=value, timestamp=None) is None:
                    sent.append(await producer.send_batch(batches[partition], topic, partition=partition))
                    batches[partition] = producer.create_batch()
                    batches[partition].append(key=key, value=value, timestamp=None)
            sent += [await producer.send_batch(batch, topic, partition=each) for each, batch in batches.items()]
            await asyncio.gather(*sent)

    asyncio.run(run())


def consume(address, topic):
    """Every (key, value) of a topic with one partition."""
    return [(record.key, record.value) for record in consume_partition(address, topic, 0)]


def consume_partition(address, topic, number):
    async def run():
        partition, records = TopicPartition(topic, number), []
        options = {"auto_offset_reset": "earliest", "fetch_max_wait_ms": 50}
        async with AIOKafkaConsumer(bootstrap_servers=address, **options) as consumer:
            consumer.assign([partition])
            end = (await consumer.end_offsets([partition]))[partition]
            while await consumer.position(partition) < end:
                records += (await consumer.getmany(timeout_ms=200)).get(partition, [])
        return records

    return asyncio.run(run())


def records_in(address, topic):
    return [json.loads(value) for _, value in consume(address, topic)]


def latest_summaries(address, name):
    """What the topic holds once it is compacted."""
    return [json.loads(value) for value in dict(consume(address, f"{name}.summaries")).values() if value]
