"""An HTTP proxy on loopback, in front of real OpenSearch, for TLS, credentials and faults."""

import json
import random
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import urllib3

BUSY = {"type": "rejected_execution_exception"}


class Proxy(ThreadingHTTPServer):
    """Set `fault` to "down", "busy" (429) or "items" (single bulk items fail)."""

    def __init__(self, target, tls=None, authorization=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target, self.authorization, self.fault = target, authorization, None
        self.http, self.chance = urllib3.PoolManager(maxsize=64, retries=False), random.Random(1)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        pass  # clients are killed in mid-request, and the target may be down


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.server.fault == "down":
            if self.server.chance.random() < 0.5:
                self.forward(body)  # it takes effect, but the client never learns so
            self.close_connection = True
            return
        if self.server.authorization not in (None, self.headers["Authorization"]):
            status, reply = 401, b"{}"
        elif self.server.fault == "busy":
            status, reply = 429, json.dumps({"error": BUSY}).encode()
        elif self.server.fault == "items" and "/_bulk" in self.path:
            status, reply = self.forward_some(body)
        else:
            status, reply = self.forward(body)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = answer

    def forward(self, body):
        url, headers = self.server.target + self.path, {"Content-Type": "application/json"}
        reply = self.server.http.request(self.command, url, body=body or None, headers=headers)
        return reply.status, reply.data

    def forward_some(self, body):
        lines = body.splitlines(keepends=True)
        actions = [lines[at] + lines[at + 1] for at in range(0, len(lines), 2)]
        kept = [self.server.chance.random() > 0.2 for _ in actions]
        items = iter(())
        if any(kept):
            status, reply = self.forward(b"".join(each for each, keep in zip(actions, kept, strict=True) if keep))
            if status != 200:
                return status, reply
            items = iter(json.loads(reply)["items"])
        merged = [next(items) if keep else {"index": {"status": 429, "error": BUSY}} for keep in kept]
        return 200, json.dumps({"errors": True, "items": merged}).encode()

    def log_message(self, *_):
        pass
