"""The loop starts children and computes, while a thread reads whole frames from a socket with MSG_WAITALL."""
import asyncio
import json
import socket
import subprocess
import threading
import time

FRAME = 64
sizes = []


def read_frames(connection):
    while frame := connection.recv(FRAME, socket.MSG_WAITALL):
        sizes.append(len(frame))


def spawn_and_compute(children):
    children += [subprocess.Popen(["sleep", f"0.0{delay}"]) for delay in range(1, 6)]
    deadline = time.monotonic() + 0.06
    while time.monotonic() < deadline:
        pass


async def serve():
    children = []
    for _ in range(25):
        await asyncio.sleep(0.002)
        spawn_and_compute(children)
    return children


ours, theirs = socket.socketpair()
feed = "import os, time\nwhile True: os.write(1, bytes(8)); time.sleep(0.002)"
with subprocess.Popen(["python3", "-c", feed], stdout=theirs) as feeder:
    threading.Thread(target=read_frames, args=[ours], daemon=True).start()
    for child in asyncio.run(serve()):
        child.wait()
    seen = list(sizes)
    feeder.kill()
print("truth", json.dumps({"frames": len(seen), "short": sum(size != FRAME for size in seen)}))
