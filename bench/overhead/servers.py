"""The servers, the tools that may watch them, and the load on them. All of it stays on loopback."""

import contextlib
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from processes import PROGRAMS, Command, Run, built, cpu_ns, new_run, recorders, wait_for


@dataclass(frozen=True)
class Tool:
    name: str
    node_options: tuple[str, ...] = ()


BARE = Tool("bare")
LOOPSPY = Tool("loopspy")
CPU_PROF = Tool("--cpu-prof", ("--cpu-prof",))
SENTRY = Tool("Sentry's addon", ("--require", str(PROGRAMS / "sentry/watch.js")))


@dataclass(frozen=True)
class Traffic:
    request: str
    reply_end: str
    connections: int
    warmup_requests: int


HELLO = Traffic("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n", "\r\n\r\nhello", 32, 30_000)
BLOCKS = Traffic(HELLO.request.replace("/", "/block", 1), HELLO.reply_end, 1, 4)


@dataclass(frozen=True)
class Server:
    name: str
    command: Callable[[int, Path, Tool], Command]
    healthy: Traffic = HELLO
    rivals: tuple[Tool, ...] = ()


def nginx_command(port: int, folder: Path, _: Tool) -> Command:
    (folder / "nginx.conf").write_text((PROGRAMS / "nginx.conf").read_text().replace("PORT", str(port)))
    return ["nginx", "-e", "stderr", "-p", folder, "-c", "nginx.conf"]


NODE = Server("Node", lambda port, _, tool: ["node", *tool.node_options, PROGRAMS / "server.js", port],
              rivals=(CPU_PROF, SENTRY))
REDIS = Server("Redis", lambda port, *_: ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""],
               healthy=Traffic("SET greeting hello\r\n", "+OK\r\n", 32, 30_000))
NGINX = Server("nginx", nginx_command)
ASYNCIO = Server("asyncio", lambda port, *_: [sys.executable, PROGRAMS / "server.py", port])


@dataclass
class Usage:
    requests: int = 0
    elapsed_ns: int = 0
    host_ns: int = 0
    recorder_ns: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(self.requests + other.requests, self.elapsed_ns + other.elapsed_ns,
                     self.host_ns + other.host_ns, self.recorder_ns + other.recorder_ns)


@dataclass
class Instance:
    run: Run
    pid: int
    recorder: int | None
    client: subprocess.Popen[str]
    requests: int = 0

    def recorder_ns(self) -> int:
        return cpu_ns(self.recorder) if self.recorder else 0

    def load(self, duration_ms: int) -> Usage:
        assert self.client.stdin and self.client.stdout
        host_ns, recorder_ns = cpu_ns(self.pid), self.recorder_ns()
        print(duration_ms, file=self.client.stdin, flush=True)
        requests, elapsed_ns = map(int, self.client.stdout.readline().split())
        self.requests += requests
        return Usage(requests, elapsed_ns, cpu_ns(self.pid) - host_ns, self.recorder_ns() - recorder_ns)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def serve(server: Server, tool: Tool, traffic: Traffic) -> Iterator[Instance]:
    """Yields a fresh server that has been warmed up."""
    port = free_port()
    with contextlib.ExitStack() as stack:
        run = stack.enter_context(new_run(watched=tool is LOOPSPY))
        host = stack.enter_context(run.start(server.command(port, run.folder, tool), stdout=subprocess.DEVNULL))
        stack.callback(host.kill)
        wait_for(lambda: listens(port), f"{server.name} to listen")
        load = [str(built("load")), str(port), str(traffic.connections), traffic.request, traffic.reply_end]
        client = stack.enter_context(subprocess.Popen(load, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
        instance = Instance(run, host.pid, wait_for(recorders, "the recorder")[0] if run.watched else None, client)
        while instance.requests < traffic.warmup_requests:
            instance.load(100)
        yield instance


@dataclass
class Round:
    usage: dict[Tool, Usage]
    iterations_per_request: float

    def added_percent(self, tool: Tool, cost_ns: Callable[[Usage], int]) -> float:
        watched, bare = self.usage[tool], self.usage[BARE]
        return 100 * (cost_ns(watched) / watched.requests / (cost_ns(bare) / bare.requests) - 1)


def run_round(server: Server, tools: list[Tool], traffic: Traffic, turns: int, turn_ms: int) -> Round:
    """Loads a fresh server for each tool in short turns, forth and back, so that the machine's drift cancels.

    Two processes of one program differ by a percent or two for as long as they live, so an interval needs many rounds.
    """
    with contextlib.ExitStack() as stack:
        instances = {tool: stack.enter_context(serve(server, tool, traffic)) for tool in tools}
        usage = {tool: Usage() for tool in tools}
        for turn in range(turns):
            for tool in reversed(tools) if turn % 2 else tools:
                usage[tool] += instances[tool].load(turn_ms)
        watched = instances[LOOPSPY]
        iterations = max(loop["iterations"] for loop in watched.run.report()["loops"])
    return Round(usage, iterations / watched.requests)


def run_rounds(count: int, server: Server, tools: list[Tool], traffic: Traffic, turn_ms: int) -> list[Round]:
    """Each tool takes its turn at being started first."""
    orders = [tools[number % len(tools):] + tools[:number % len(tools)] for number in range(count)]
    return [run_round(server, order, traffic, 8, turn_ms) for order in orders]
