import pytest

from tests import servers
from tests.deployment import Deployment
from tests.faults.fault_run import VALUES, FaultRun
from tests.proxy import Proxy


@pytest.mark.timeout(480)
def test_the_guarantees_hold_through_one_fault_of_each_kind(tmp_path, opensearch):
    with (
        servers.Kafka() as broker,
        Proxy(opensearch) as proxy,
        Deployment(tmp_path, kafka=broker.address, opensearch=proxy.url, **VALUES) as cluster,
    ):
        result = FaultRun(cluster, broker, proxy).run(events=400, faults=11)
    print(result)
    assert len(result["injected"]) == 11
    assert result["reads"] > 20
    assert result["verdicts"]["published"] > 20
