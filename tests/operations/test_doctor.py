import asyncio
import json

from aiokafka.admin import NewPartitions
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from docsluice.index.opensearch_client import connect
from docsluice.streams import kafka
from tests.fake_model import FakeModel, Reply
from tests.samples import prose
from tests.servers import free_port, require


def problems(deployment, result="failed", status=1, **overrides):
    findings = deployment.lines("doctor", status=status, **overrides)
    assert all(each["mend"] for each in findings if each["result"] in ("failed", "warning"))
    return {each["check"]: each for each in findings if each["result"] == result}


def test_a_fresh_folder_passes_and_gets_no_store(embedded):
    assert problems(embedded, "off", status=0, allow="").keys() == {"broker", "index", "allow", "ocr", "model"}
    assert not (embedded.folder / "data").exists()
    embedded.submit(embedded.write("a.txt", prose("a")))
    assert "1 document in" in embedded.run("doctor").stdout


def test_every_fault_is_named_in_one_run(embedded):
    port, file = free_port(), embedded.folder / "file"
    file.touch()
    services = {"kafka": f"127.0.0.1:{port}", "opensearch": f"http://user:hunter2@127.0.0.1:{port}"}
    model = {"model_url": f"http://127.0.0.1:{port}/v1", "model_name": "m", "model_steps": "review"}
    found = problems(embedded, allow=embedded.folder / "absent", data=file / "data", **services, **model)
    assert found.keys() == {"broker", "opensearch", "allow", "data", "model"}
    assert "No such file" in found["allow"]["detail"]
    assert "hunter2" not in json.dumps(found)


def test_malformed_addresses_are_named_and_no_password_is_shown(embedded):
    found = problems(embedded, kafka="127.0.0.1:port", opensearch="http://user:hunter#2@127.0.0.1")
    assert found.keys() == {"broker", "opensearch"}
    assert "hunter" not in json.dumps(found)


def test_a_damaged_store_fails(embedded):
    (embedded.folder / "data").mkdir()
    (embedded.folder / "data" / f"{embedded.name}.sqlite").write_text("not a database" * 100)
    assert problems(embedded).keys() == {"index"}


def test_ocr_says_what_to_install(embedded, monkeypatch):
    require("tesseract")
    assert "tesseract-ocr-zz-top" in problems(embedded, ocr="auto", ocr_languages="eng+zz_top")["ocr"]["mend"]
    monkeypatch.setenv("PATH", "")
    assert "not installed" in problems(embedded, "warning", status=0, ocr="auto")["ocr"]["detail"]


def test_models_are_really_asked(embedded):
    with FakeModel() as model:
        embedded.values |= model.settings("review", embeddings=True)
        assert "64 dimensions" in problems(embedded, "ok", status=0)["embedding"]["detail"]
        model.fault = lambda call: Reply(status=401)
        found = problems(embedded)
    assert found.keys() == {"model", "embedding"}
    assert "check the key" in found["model"]["detail"]


def test_a_cluster_is_followed_from_empty_to_sound_to_tampered_with(cluster):
    async def tamper():
        async with kafka.admin(cluster.settings) as client:
            await client.create_partitions({f"{cluster.name}.chunk-result": NewPartitions(3)})
            chunks = ConfigResource(ConfigResourceType.TOPIC, f"{cluster.name}.chunks", {"cleanup.policy": "delete"})
            await client.alter_configs([chunks])

    cluster.write("a.txt", prose("a"))
    assert problems(cluster).keys() == {"topics", "index"}
    cluster.add_worker("--role", "intake", "enrich").ready()
    assert problems(cluster)["workers"]["detail"] == "none for slow-lane, completeness, publish"
    cluster.add_worker("--role", "slow-lane", "completeness", "publish").ready()
    assert problems(cluster, "warning", status=0) == {}
    for worker in cluster.workers:
        worker.kill()

    asyncio.run(tamper())
    with connect(cluster.settings) as client:
        [index] = client.indices.get_alias(name=cluster.name)
        client.indices.put_alias(index=index, name=cluster.name)  # with no filter
        found = problems(cluster)
        assert found.keys() - {"workers"} == {"topics", "partitions", "alias"}
        assert found["topics"]["mend"].endswith(f"{cluster.name}.chunks --add-config cleanup.policy=compact")
        assert found["partitions"]["mend"].endswith(f"{cluster.name}.completeness-changelog --partitions 3")

        client.indices.put_settings(index=index, body={"index.blocks.write": True})
        for check in ("alias", "index"):  # each mend, done as printed, works
            *_, method, path, body = problems(cluster, kafka="")[check]["mend"].split(" ")
            client.transport.perform_request(method, path, body=body)
        assert problems(cluster, status=0, kafka="") == {}
