"""Plain Kafka clients: security, creating topics, and reading how far each role has come."""

import ssl
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

from aiokafka import AIOKafkaConsumer, TopicPartition, errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.partitioner import murmur2

from docsluice.schemas.settings import Settings
from docsluice.schemas.states import SetupError, Unavailable
from docsluice.streams import topics
from docsluice.streams.topics import Role, Topic


def tls_context(settings: Settings) -> ssl.SSLContext | None:
    implied = bool(settings.kafka_user or settings.kafka_ca or settings.kafka_cert)
    if not (implied if settings.kafka_tls is None else settings.kafka_tls):
        return None
    try:
        context = ssl.create_default_context(cafile=settings.kafka_ca or None)
        if settings.kafka_cert:
            context.load_cert_chain(settings.kafka_cert, settings.kafka_key or None)
    except OSError as error:
        raise SetupError(f"cannot load kafka_ca, kafka_cert or kafka_key: {error}") from None
    return context


_key_hash = lru_cache(1 << 13)(murmur2)  # it is pure Python, and a document's events share their keys


def partition_of(key: bytes | None, partitions: Sequence[int], _available: Sequence[int]) -> int:
    """As Kafka's default partitioner places a key."""
    return partitions[int(_key_hash(key or b"") & 0x7FFFFFFF) % len(partitions)]


def brokers(settings: Settings) -> list[str]:
    return [address.strip() for address in settings.kafka.split(",")]


def client_options(settings: Settings) -> dict[str, Any]:
    context = tls_context(settings)
    protocol = "SSL" if context else "PLAINTEXT"
    options = {"bootstrap_servers": brokers(settings), "ssl_context": context, "security_protocol": protocol}
    if not settings.kafka_user:
        return options
    return options | {
        "security_protocol": f"SASL_{protocol}",
        "sasl_mechanism": settings.kafka_sasl,
        "sasl_plain_username": settings.kafka_user,
        "sasl_plain_password": settings.kafka_password,
    }


@contextmanager
def translating_errors() -> Iterator[None]:
    try:
        yield
    except errors.KafkaConnectionError as error:
        raise Unavailable(f"cannot reach Kafka; check its address, TLS and credentials ({error})") from None
    except (errors.KafkaError, TimeoutError) as error:
        raise Unavailable(f"Kafka answered {error!r}") from None


@asynccontextmanager
async def admin(settings: Settings) -> AsyncIterator[AIOKafkaAdminClient]:
    client = AIOKafkaAdminClient(**client_options(settings))
    with translating_errors():
        try:
            await client.start()
            yield client
        finally:
            await client.close()


@asynccontextmanager
async def reader(settings: Settings) -> AsyncIterator[AIOKafkaConsumer]:
    """A consumer in no group: it commits nothing and disturbs no worker."""
    consumer = AIOKafkaConsumer(**client_options(settings), enable_auto_commit=False, auto_offset_reset="earliest")
    with translating_errors():
        try:
            await consumer.start()
            yield consumer
        finally:
            await consumer.stop()


async def partitions(client: AIOKafkaAdminClient, name: str) -> dict[Topic, list[TopicPartition]]:
    """Of those of our topics that exist."""
    ours = {topic.named(name): topic for topic in Topic}
    existing = sorted(ours.keys() & set(await client.list_topics()))
    described = await client.describe_topics(existing) if existing else []
    return {
        ours[topic["topic"]]: [TopicPartition(topic["topic"], each["partition"]) for each in topic["partitions"]]
        for topic in described
    }


async def create_topics(settings: Settings) -> dict[Topic, list[TopicPartition]]:
    """Create what is missing, and return every topic's partitions."""
    async with admin(settings) as client:
        found = await partitions(client, settings.name)
        if missing := [topic for topic in Topic if topic not in found]:
            replicas = min(3, len((await client.describe_cluster())["brokers"]))
            durable = {"min.insync.replicas": "2"} if replicas == 3 else {}
            counts = dict.fromkeys(missing, settings.partitions)
            counts[Topic.CHANGELOG] = len(found.get(Topic.CHUNK_RESULT, ())) or settings.partitions
            wanted = [
                NewTopic(topic.named(settings.name), counts[topic], replicas, None, topics.config(topic) | durable)
                for topic in missing
            ]
            for name, code, text in (await client.create_topics(wanted)).topic_errors:
                if code not in (0, errors.TopicAlreadyExistsError.errno):
                    raise SetupError(f"cannot create the topic {name}: {text or errors.for_code(code).__name__}")
            found = await partitions(client, settings.name)
    if not all(found.get(topic) for topic in Topic):
        raise Unavailable("Kafka does not list the new topics yet")
    if len(found[Topic.CHANGELOG]) != len(found[Topic.CHUNK_RESULT]):
        pair = " and ".join(topic.named(settings.name) for topic in (Topic.CHUNK_RESULT, Topic.CHANGELOG))
        raise SetupError(f"{pair} must have the same number of partitions")
    return found


class Position(NamedTuple):
    done: int
    end: int


async def positions(
    client: AIOKafkaAdminClient, consumer: AIOKafkaConsumer, name: str
) -> dict[Role, dict[TopicPartition, Position]]:
    """How far each role has committed. Every end is read after every commit, which `catch_up` relies on."""
    known = await partitions(client, name)
    read = {role: [each for topic in topics.READS[role] for each in known.get(topic, ())] for role in Role}
    committed = {role: await client.list_consumer_group_offsets(role.group(name)) for role in Role}
    every = [each for role in Role for each in read[role]]
    first, end = await consumer.beginning_offsets(every), await consumer.end_offsets(every)
    return {
        role: {
            each: Position(max(first[each], committed[role][each].offset if each in committed[role] else 0), end[each])
            for each in read[role]
        }
        for role in Role
    }
