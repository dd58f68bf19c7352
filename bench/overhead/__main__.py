"""Measures what loopspy costs the programs that it watches. Run it on a quiet machine, through make bench."""

import argparse
import os
import time

import announce
import blocking
import hooks
import idle
import memory
import pause
import saturated
import startup
from processes import adopt_recorders

PARTS = {part.__name__: part for part in (hooks, pause, startup, memory, idle, announce, blocking, saturated)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="few repeats, and so wide intervals")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no part is named {', '.join(unknown)}: choose from {', '.join(PARTS)}")

    adopt_recorders()
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}. In brackets: 95% confidence intervals.")
    for name in arguments.parts or PARTS:
        print(f"\n{name}: {PARTS[name].__doc__}", flush=True)
        start = time.monotonic()
        PARTS[name].measure(arguments.quick)
        print(f"  ({time.monotonic() - start:.0f} s)")


main()
