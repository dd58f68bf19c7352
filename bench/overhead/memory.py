"""Resident memory, after a few blocks."""

from figures import median, show
from processes import Unmeasured, memory_mb
from servers import BARE, BLOCKS, LOOPSPY, NODE, REDIS, Server, Tool, Traffic, serve


def host_mb(server: Server, tool: Tool, traffic: Traffic) -> float:
    with serve(server, tool, traffic) as instance:
        return memory_mb(instance.pid, "VmRSS")


def recorder_mb() -> tuple[float, float]:
    """Its peak, and the part that is not files mapped from the page cache."""
    with serve(NODE, LOOPSPY, BLOCKS) as instance:
        findings = instance.run.report()["findings"]
        if not instance.recorder or not any((one["culprit"] or {}).get("function") == "block" for one in findings):
            raise Unmeasured("the recorder did not name Node's frames")
        return memory_mb(instance.recorder, "VmHWM"), memory_mb(instance.recorder, "RssAnon")


def measure(quick: bool) -> None:
    runs = range(2 if quick else 4)
    for server, traffic in ((REDIS, REDIS.healthy), (NODE, BLOCKS)):
        bare = [host_mb(server, BARE, traffic) for _ in runs]
        for tool in (LOOPSPY, *server.rivals):
            added = median([host_mb(server, tool, traffic) - bare_mb for bare_mb in bare])
            show(f"added to {server.name} by {tool.name}", added, "MB", 1 if tool is LOOPSPY else None)
    peaks, private = zip(*(recorder_mb() for _ in runs))
    show("recorder's peak, with Node's symbols", median(peaks), "MB", 20, f"{median(private).value:.1f} MB is its own")
