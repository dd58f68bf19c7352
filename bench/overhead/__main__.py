"""Measures what loopspy costs the programs that it watches. Run it on a quiet machine, through make bench."""

import argparse
import os
import sys
import time

import announce
import blocking
import hooks
import idle
import memory
import pause
import pool
import saturated
import startup
from processes import Unmeasured, adopt_recorders

PARTS = {part.__name__: part for part in (hooks, pool, pause, startup, memory, idle, announce, blocking, saturated)}


def run_part(name: str, quick: bool) -> bool:
    print(f"\n{name}: {PARTS[name].__doc__}", flush=True)
    start = time.monotonic()
    try:
        PARTS[name].measure(quick)
    except Unmeasured as reason:
        print(f"  NOT MEASURED: {reason}")
        return False
    print(f"  ({time.monotonic() - start:.0f} s)")
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="few repeats, and so wide intervals")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no part is named {', '.join(unknown)}: choose from {', '.join(PARTS)}")

    adopt_recorders()
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}. In brackets: 95% confidence intervals.")
    measured = [run_part(name, arguments.quick) for name in arguments.parts or PARTS]
    sys.exit(0 if all(measured) else 1)


main()
