"""What following libuv's thread pool adds."""

import statistics

from figures import median, show
from processes import PROGRAMS, Command, Unmeasured, built, new_run


def lines_of(command: Command, watched: bool) -> list[list[float]]:
    with new_run(watched) as run:
        lines = [list(map(float, line.split())) for line in run.output(*command).splitlines()]
        if watched and not run.report()["threadpools"]:
            raise Unmeasured("no pool was recorded")
        return lines


def usual_ns(command: Command, watched: bool) -> float:
    return statistics.median(time_ns for time_ns, in lines_of(command, watched))


def compare(what: str, command: Command, target_ns: float | None, repeats: int) -> None:
    pairs = [(usual_ns(command, watched=False), usual_ns(command, watched=True)) for _ in range(repeats)]
    bare_ns = statistics.median(bare_ns for bare_ns, _ in pairs)
    show(what, median([watched - bare for bare, watched in pairs]), "ns", target_ns, f"bare: {bare_ns:.0f} ns")


def measure(quick: bool) -> None:
    repeats = 3 if quick else 9
    pairs = [pair for _ in range(repeats) for pair in lines_of([built("pool"), "mutex"], watched=True)]
    bare_ns = statistics.median(bare_ns for bare_ns, _ in pairs)
    show("an unrelated mutex's lock and unlock", median([hooked - bare for bare, hooked in pairs]), "ns", 1,
         f"bare: {bare_ns:.1f} ns")
    compare("an empty job in C, from submit to callback", [built("pool"), "job"], 300, repeats)
    compare("the submit of an fs.access in Node", ["node", PROGRAMS / "pool.js"], None, repeats)
