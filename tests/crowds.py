"""Recordings in which nothing repeats: crowds.py PATH SHAPE SIZE OLD|NEW. In NEW, every other function is renamed."""

import sys

from recordings import Recording, js, sample

HELPER, MAIN = js("helper", "/app/util.js", 5), js("main", "/app/main.js")


def crowd(shape, durations, is_renamed=False):
    """callers: of one helper. findings: culprits. loops: a process for each culprit. hang: the callers in one block."""
    recording = Recording()
    waits = []
    for index, duration in enumerate(durations):
        name = f"renamed{index}" if is_renamed and index % 2 else f"function{index}"
        stack = [js(name, f"/app/module{index // 20}.js", index % 20 + 1), MAIN]
        stack = [HELPER, *stack] if shape in ("callers", "hang") else stack
        loop = recording.loop(recording.process(f"node worker{index}.js")) if shape == "loops" else 0
        if shape == "hang":
            waits.append(sample(stack, duration, cause="sleep", count=30, call="usleep"))
        else:
            recording.block(duration, [sample(stack, count=30)], loop=loop)
    if waits:
        recording.block(sum(durations), waits)
    return recording


if __name__ == "__main__":
    _, path, shape, size, version = sys.argv
    count = int(size) // (4 if shape == "hang" else 1)  # a block has to fit in one line
    crowd(shape, [150 + index % 50 for index in range(count)], version == "NEW").save(path)
