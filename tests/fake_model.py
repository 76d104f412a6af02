"""An OpenAI-compatible endpoint on loopback, for injecting faults. Left alone, it answers every step correctly.

with FakeModel() as model:
    deployment.values |= model.settings("card,review", embeddings=True)
    model.fault = lambda call: Reply(status=500) if "poison" in call.text else None
    model.stop()  # connections are refused until model.start()
"""

import contextlib
import json
import re
import threading
import time
import zlib
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Call:
    step: str  # refine, card, review, embedding, probe or models
    data: object  # what the prompt carries, or the texts to embed
    body: dict
    headers: dict
    at: float = field(default_factory=time.monotonic)

    @property
    def text(self):
        return json.dumps(self.data, ensure_ascii=False)


@dataclass
class Reply:
    content: object = None  # a string, or something to write as JSON; None is the right answer
    status: int = 200
    finish: str = "stop"
    delay: float = 0
    headers: dict = field(default_factory=dict)
    raw: bytes | None = None  # the whole body


def vector(text, dimensions=64):
    """Texts that share the first four letters of their words lie close together."""
    counts = [0.001] * dimensions
    for word in re.findall(r"\w+", text.lower()):
        counts[zlib.crc32(word[:4].encode()) % dimensions] += 1 / 3
    return counts


def restored(lines):
    if " | " in lines[0]:
        cells = [[cell.rpartition(": ") for cell in line.split(" | ")] for line in lines]
        return {"columns": [name for name, _, _ in cells[0]], "rows": [[cell[2] for cell in row] for row in cells]}
    rows = [line.split() for line in lines]
    return {"columns": [""] * len(rows[0]), "rows": rows}


def reviewed(call, verdict="pass"):
    return {"items": [{"id": item["id"], "verdict": verdict} for item in call.data["items"]], "checked": True}


class FakeModel:
    def __init__(self):
        self.calls, self.port, self.server, self.dimensions = [], 0, None, 64
        self.fault = lambda call: None  # returns a Reply, or None for the right answer
        self.in_flight = self.most_in_flight = 0
        self._lock = threading.Lock()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/v1"

    def settings(self, steps="", embeddings=False):
        values = {"model_url": self.url, "model_name": "fake", "model_steps": steps}
        return values | ({"embedding_name": "fake-vectors"} if embeddings else {})

    def asked(self, step, holding=""):
        return [call for call in self.calls if call.step == step and holding in call.text]

    def start(self):
        """After `stop`, it comes back on the same port."""
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
                reply, payload = model._answer(_call(self.path, body, dict(self.headers)))
                with contextlib.suppress(OSError):  # the caller may have given up
                    self.send_response(reply.status)
                    for name, value in {"Content-Length": len(payload), **reply.headers}.items():
                        self.send_header(name, str(value))
                    self.end_headers()
                    self.wfile.write(payload)

            do_GET = do_POST

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 128

        self.server = Server(("127.0.0.1", self.port), Handler)
        self.port = self.server.server_port
        threading.Thread(target=self.server.serve_forever, args=[0.02], daemon=True).start()

    def stop(self):
        if self.server:
            self.server.shutdown()
            self.server.server_close()
            self.server = None

    def _answer(self, call):
        with self._lock:
            self.calls.append(call)
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
        reply = self.fault(call) or Reply()
        time.sleep(reply.delay)
        with self._lock:
            self.in_flight -= 1
        if reply.raw is not None:
            return reply, reply.raw
        content = self._right_answer(call) if reply.content is None else reply.content
        if call.step == "embedding":
            return reply, json.dumps({"data": [{"index": n, "embedding": v} for n, v in enumerate(content)]}).encode()
        message = {"role": "assistant", "content": content if isinstance(content, str) else json.dumps(content)}
        return reply, json.dumps({"choices": [{"message": message, "finish_reason": reply.finish}]}).encode()

    def _right_answer(self, call):
        match call.step:
            case "refine":
                return restored(call.data["lines"])
            case "card":
                return {"readable": True, "summary": f"About {call.data['text'][:30]}"}
            case "review":
                return reviewed(call)
            case "embedding":
                return [vector(text, self.dimensions) for text in call.data]
        return {}


def _call(path, body, headers):
    if path.endswith("/models"):
        return Call("models", None, body, headers)
    if path.endswith("/embeddings"):
        return Call("embedding", body["input"], body, headers)
    data = json.loads(body["messages"][-1]["content"])
    steps = {"lines": "refine", "text": "card", "items": "review"}
    return Call(next((step for key, step in steps.items() if key in data), "probe"), data, body, headers)
