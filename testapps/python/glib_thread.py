"""GLib's loop on a thread, which no Python frame shows, with a callback that blocks."""

import ctypes
import threading
import time

from truth import marked_line, tell

glib = ctypes.CDLL("libglib-2.0.so.0")
glib.g_main_loop_new.restype = ctypes.c_void_p
loop = ctypes.c_void_p(glib.g_main_loop_new(None, False))
turns = iter(range(30))


def handle():
    time.sleep(0.15)  # blocks


@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)
def tick(_):
    global ms
    turn = next(turns, None)
    if turn == 20:
        started = time.monotonic()
        handle()
        ms = (time.monotonic() - started) * 1000
    elif turn is None:
        glib.g_main_loop_quit(loop)
    return True


glib.g_timeout_add(10, tick, None)
thread = threading.Thread(target=glib.g_main_loop_run, args=[loop])
thread.start()
thread.join()
tell(function="handle", file=__file__, line=marked_line(handle), ms=ms)
