"""A stand-in for a model's API on loopback, which counts what it is asked. See documents.py."""

import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

AT_ONCE = 5
A_SECOND = 60


class Model(ThreadingHTTPServer):
    """Answers `split TEXT` with the text's halves, a line each, and `count TEXT` with a number."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answered: Counter[str] = Counter()
        self.refused: Counter[str] = Counter()
        self.over_limit = 0
        self._arrivals: list[float] = []
        self._running = 0
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def answer(self, prompt: str) -> str | None:
        """None stands for a 429, which comes now and then even within the limits."""
        verb, *words = prompt.split()
        with self._lock:
            now = time.monotonic()
            self._arrivals = [*(at for at in self._arrivals if at > now - 1), now]
            if self._running == AT_ONCE or len(self._arrivals) > A_SECOND:
                self.over_limit += 1
                return None
            # Each of these is refused more often than a task has attempts.
            if verb == "split" and words[0].endswith("7") and self.refused[prompt] < 6:
                self.refused[prompt] += 1
                return None
            self._running += 1
        time.sleep(0.2)
        with self._lock:
            self._running -= 1
            self.answered[prompt] += 1
        halves = words[: len(words) // 2], words[len(words) // 2 :]
        return "\n".join(map(" ".join, halves)) if verb == "split" else str(len(words))


class Handler(BaseHTTPRequestHandler):
    server: Model

    def do_POST(self) -> None:
        answer = self.server.answer(self.rfile.read(int(self.headers["content-length"])).decode())
        self.send_response_only(429 if answer is None else 200)
        if answer is None:
            self.send_header("retry-after", "1")
        self.end_headers()
        self.wfile.write((answer or "").encode())
