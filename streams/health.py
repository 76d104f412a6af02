"""A worker's /metrics, /healthz and /readyz. It runs in a thread, so it answers even when the event loop is stuck."""

import threading
import time
from collections.abc import Sequence
from functools import partial
from http.server import ThreadingHTTPServer

from prometheus_client import MetricsHandler

from docsluice.schemas.settings import Settings
from docsluice.schemas.states import SetupError
from docsluice.streams import metrics
from docsluice.streams.roles import Agent
from docsluice.streams.topics import Role

GRACE_SECONDS = 120


class Health:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.agents: Sequence[Agent] = ()
        self.beat = time.monotonic()

    def faults(self) -> list[str]:
        """What a restart might mend. Waiting out an outage counts as progress."""
        now = time.monotonic()
        found = ["the event loop is stuck"] if now - self.beat > GRACE_SECONDS else []
        for agent in self.agents:
            longest = self.settings.ocr_seconds if agent.role is Role.SLOW_LANE else self.settings.read_seconds
            if any(list(agent.consumer.open.values())) and now - agent.progressed > longest + GRACE_SECONDS:
                found.append(f"{agent.role} has events and makes no progress")
            if agent.consumer.confirmed and now - agent.consumer.confirmed > 5 * GRACE_SECONDS:
                found.append(f"{agent.role} has lost its consumer group")
        return found

    def waits(self) -> list[str]:
        idle = [f"{agent.role} is not consuming" for agent in self.agents if not self._consumes(agent)]
        return idle if self.agents else ["starting"]

    def _consumes(self, agent: Agent) -> bool:
        member = (
            agent.consumer.confirmed and time.monotonic() - agent.consumer.confirmed < self.settings.session_seconds
        )
        return bool(member) and not (agent.stopping or agent.app.rebalancing)

    def _runs(self, role: Role) -> bool:
        return any(agent.role is role and self._consumes(agent) for agent in self.agents)

    def serve(self) -> None:
        checks = {"/healthz": self.faults, "/readyz": self.waits}
        for role in Role:
            metrics.CONSUMING.labels(role).set_function(partial(self._runs, role))

        class Handler(MetricsHandler):
            registry = metrics.REGISTRY

            def do_GET(self) -> None:
                path = self.path.partition("?")[0]
                if path == "/metrics":
                    super().do_GET()
                    return
                problems = checks[path]() if path in checks else ["not found"]
                self.send_response(404 if path not in checks else 503 if problems else 200)
                self.send_header("Content-Type", "text/plain")
                self.end_headers()
                self.wfile.write("\n".join([*(problems or ["ok"]), ""]).encode())

        try:
            server = ThreadingHTTPServer((self.settings.metrics_host, self.settings.metrics_port), Handler)
        except OSError as error:
            raise SetupError(f"cannot listen on port {self.settings.metrics_port}: {error.strerror}") from None
        threading.Thread(target=server.serve_forever, daemon=True).start()
