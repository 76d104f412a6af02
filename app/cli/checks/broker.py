"""Kafka: the brokers, the topics, and whether each role has a worker."""

import asyncio
from collections.abc import Iterator, Mapping, Sized

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from docsluice.cli.checks import Finding, Result
from docsluice.cli.output import count
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import SetupError, Unavailable
from docsluice.streams import kafka, topics
from docsluice.streams.topics import Role, Topic

SECONDS = 30


def check(settings: Settings) -> list[Finding]:
    found: list[Finding] = []
    try:
        with kafka.translating_errors():
            asyncio.run(asyncio.wait_for(_check(settings, found), SECONDS))
    except ValueError:
        found.append(Finding("broker", Result.FAILED, f"{settings.kafka} is no address", "Write it as host:9092."))
    except (Unavailable, SetupError) as error:
        mend = (
            "Check DOCSLUICE_KAFKA. The addresses that the brokers advertise must be reachable from here too. "
            "For a secured cluster, set the DOCSLUICE_KAFKA_* variables of docs/settings.md."
        )
        found.append(Finding("broker", Result.FAILED, str(error), mend))
    return found


async def _check(settings: Settings, found: list[Finding]) -> None:
    name = settings.name
    async with kafka.admin(settings) as client:
        brokers = (await client.describe_cluster())["brokers"]
        found.append(Finding("broker", Result.OK, f"{count(len(brokers), 'broker')} at {settings.kafka}"))
        existing = await kafka.partitions(client, name)
        if missing := [topic.named(name) for topic in Topic if topic not in existing]:
            mend = "Start `docsluice worker`, which creates them; if it may not, see k8s/overlays/strimzi/topics.yaml."
            detail = f"missing: {', '.join(missing)}" if existing else f"there is no topic {name}.*"
            found.append(Finding("topics", Result.FAILED, detail, mend))
            return
        fine = Finding("topics", Result.OK, f"all {len(Topic)} exist, and keep what they must")
        found += list(_misconfigured(name, await _configs(client, name))) or [fine]
        found.append(_partitions(name, existing))
        found.append(await _workers(client, name, existing))


async def _configs(client: AIOKafkaAdminClient, name: str) -> dict[str, dict[str, str]]:
    replies = await client.describe_configs([ConfigResource(ConfigResourceType.TOPIC, t.named(name)) for t in Topic])
    return {
        topic: {key: value for key, value, *_ in entries}
        for reply in replies
        for _, _, _, topic, entries in reply.resources
    }


def _misconfigured(name: str, configs: Mapping[str, Mapping[str, str]]) -> Iterator[Finding]:
    """Only what costs data or order. How long the other topics keep events is the operator's choice."""
    for topic in Topic:
        wanted, actual = {"cleanup.policy": "delete"} | topics.config(topic), configs[topic.named(name)]
        if not actual:
            mend = "Grant this user DescribeConfigs on the topic."
            yield Finding("topics", Result.WARNING, f"cannot read the configuration of {topic.named(name)}", mend)
            continue
        risks = {"cleanup.policy": (Result.FAILED, "Kafka will drop events that are still needed")}
        if topic is Topic.FILE_ARRIVED:
            risks["message.timestamp.type"] = Result.WARNING, "producers' clocks decide which revision is newer"
            risks["retention.ms"] = Result.WARNING, "`docsluice replay` cannot find older events in it"
        for key, (result, risk) in risks.items():
            if actual[key] != wanted[key]:
                mend = _alter(topic.named(name), f"{key}={wanted[key]}")
                yield Finding("topics", result, f"{topic.named(name)} has {key}={actual[key]}, so {risk}", mend)


def _alter(topic: str, setting: str) -> str:
    return f"kafka-configs.sh --bootstrap-server BROKER --alter --topic {topic} --add-config {setting}"


def _partitions(name: str, existing: Mapping[Topic, Sized]) -> Finding:
    counts = {topic: len(partitions) for topic, partitions in existing.items()}
    fewer, more = sorted((Topic.CHUNK_RESULT, Topic.CHANGELOG), key=counts.__getitem__)
    if counts[fewer] != counts[more]:
        return Finding(
            "partitions",
            Result.FAILED,
            f"{more.named(name)} has {counts[more]} and {fewer.named(name)} has {counts[fewer]}; they must be equal",
            "Stop the workers, then: kafka-topics.sh --bootstrap-server BROKER --alter "
            f"--topic {fewer.named(name)} --partitions {counts[more]}",
        )
    return Finding("partitions", Result.OK, ", ".join(f"{role} {counts[topics.READS[role][0]]}" for role in Role))


async def _workers(client: AIOKafkaAdminClient, name: str, existing: Mapping[Topic, Sized]) -> Finding:
    members = {}
    for role in Role:
        [reply] = await client.describe_consumer_groups([role.group(name)])
        members[role] = len(reply.to_object()["groups"][0]["members"])
    if absent := [role for role in Role if not members[role]]:
        mend = f"Start `docsluice worker --role {' '.join(absent)}`. Until then, documents wait."
        return Finding("workers", Result.FAILED, f"none for {', '.join(absent)}", mend)
    if crowded := [role for role in Role if members[role] > len(existing[topics.READS[role][0]])]:
        mend = "Some of them are idle. Run fewer, or add partitions."
        return Finding("workers", Result.WARNING, f"more than there are partitions for {', '.join(crowded)}", mend)
    return Finding("workers", Result.OK, ", ".join(f"{role} {number}" for role, number in members.items()))
