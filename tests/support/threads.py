"""A thread over plain HTTP, and control of the nodes in tests/projects/main."""

from concurrent.futures import ThreadPoolExecutor

from tests.support.sse import sse_events
from tests.support.waiting import eventually


def ok(response):
    assert response.is_success, f"{response.status_code}: {response.text}"
    return response.json()


def at_once(*calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(lambda call: call(), calls))


class Thread:
    def __init__(self, server, graph=None, **body):
        self.http = server.http
        self.graph = graph
        self.id = ok(self.http.post("/threads", json=body))["thread_id"]
        self.path = f"/threads/{self.id}"

    def post(self, route, **body):
        return self.http.post(f"{self.path}{route}", json={"assistant_id": self.graph, **body})

    def get(self, route="", **params):
        return ok(self.http.get(f"{self.path}{route}", params=params))

    def wait(self, **body):
        return ok(self.post("/runs/wait", **body))

    def start(self, **body):
        return ok(self.post("/runs", **body))["run_id"]

    def answer(self, resume, **body):
        return self.post("/runs/wait", command={"resume": resume}, **body)

    def join(self, run_id):
        return self.get(f"/runs/{run_id}/join")

    def status_of(self, run_id):
        return self.get(f"/runs/{run_id}")["status"]

    def open_stream(self, **body):
        return self.http.stream("POST", f"{self.path}/runs/stream", json={"assistant_id": self.graph, **body})

    def stream(self, **body):
        with self.open_stream(**body) as response:
            assert response.status_code == 200, response.read()
            return list(sse_events(response))

    def open_rejoin(self, run_id, after="-1", **params):
        headers = {"Last-Event-ID": after} if after else {}
        return self.http.stream("GET", f"{self.path}/runs/{run_id}/stream", headers=headers, params=params)

    def rejoin(self, run_id, after="-1", **params):
        with self.open_rejoin(run_id, after, **params) as response:
            assert response.status_code == 200, response.read()
            return list(sse_events(response))

    def questions(self):
        """The open interrupts' values, by id."""
        return {each["id"]: each["value"] for task in self.get()["interrupts"].values() for each in task}


class Gate:
    """Put `input` in a run's input: its gated nodes wait until `open`, and all nodes note their calls."""

    def __init__(self, folder, name="run"):
        self._trace, self._gate = folder / f"{name}.trace", folder / f"{name}.gate"
        self.input = {"trace": str(self._trace), "gate": str(self._gate)}

    @property
    def calls(self):
        return self._trace.read_text().split() if self._trace.exists() else []

    def reached(self, node, times=1, timeout=30):
        eventually(lambda: self.calls.count(node) >= times, timeout=timeout)

    def open(self):
        self._gate.touch()

    def shut(self):
        self._gate.unlink()
