"""Times every format on small and large recordings, loads the HTML in Chromium, merges a fleet's recordings, and
times `diff` and `check` on recordings in which nothing repeats."""

import argparse
import collections
import json
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COMMAND = Path(os.environ.get("LOOPSPY_BENCH_BUILD", ROOT / "build")).resolve() / "loopspy"
FORMATS = ("text", "json", "html", "markdown", "pprof", "folded", "trace", "prometheus")
SMALL, LARGE, HUGE = 100, 100_000, 1_000_000
FLEET_SIZE = 200
MB = 1_000_000
CROWD_SIZES = (20_000, 200_000)
# By the shape of tests/crowds.py that they read. OLD and NEW stand for its two versions.
COMPARISONS = [
    ("callers", "diff OLD NEW"),
    ("callers", "check --baseline OLD NEW"),
    ("findings", "diff OLD NEW"),
    ("hang", "diff OLD NEW"),
    ("loops", "check --max-delay-p99 10ms NEW"),
    ("loops", "check --max-block 10s --process worker1.js NEW"),
]


@dataclass
class Cost:
    wall_s: float
    cpu_s: float
    peak_mb: float
    output_mb: float

    def __str__(self) -> str:
        return f"{self.wall_s:8.2f} {self.cpu_s:8.2f} {self.peak_mb:9.1f} {self.output_mb:10.2f}"


def helper(name: str, *arguments: object) -> str:
    return subprocess.check_output([sys.executable, ROOT / "tests" / name, *map(str, arguments)], text=True)


def make_recording(path: Path, blocks: int, seed: int = 1) -> Path:
    helper("recordings.py", path, blocks, seed)
    return path


def run_once(recordings: list[Path], output: Path) -> Cost:
    # A child of this process would start with its peak memory.
    command = ["time", "--format", "%e %U %S %M", COMMAND, "report", "--format", output.stem, "-o", output, *recordings]
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
    wall_s, user_s, system_s, peak_kib = map(float, result.stderr.split()[-4:])
    return Cost(wall_s, user_s + system_s, peak_kib * 1024 / MB, output.stat().st_size / MB)


def measure_formats(title: str, recordings: list[Path], folder: Path, repeats: int) -> dict[str, Cost]:
    """Leaves each format's output in the folder, as FORMAT.FORMAT."""
    print(f"\n{title}, {sum(path.stat().st_size for path in recordings) / MB:.1f} MB; median of {repeats}")
    print(f"{'format':12} {'wall s':>8} {'CPU s':>8} {'peak MB':>9} {'output MB':>10}")
    costs = {}
    for name in FORMATS:
        runs = [run_once(recordings, folder / f"{name}.{name}") for _ in range(repeats)]
        costs[name] = Cost(statistics.median(run.wall_s for run in runs), statistics.median(run.cpu_s for run in runs),
                           max(run.peak_mb for run in runs), runs[0].output_mb)
        print(f"{name:12} {costs[name]}", flush=True)
    return costs


def measure_page(folder: Path) -> float:
    shown_s, cpu_s, filtered_s, zoomed_s = map(float, helper("browser.py", folder / "html.html").split())
    print(f"Chromium shows the page in {shown_s:.2f} s ({cpu_s:.2f} s of CPU on its main thread), "
          f"filters in {filtered_s:.2f} s and zooms in {zoomed_s:.2f} s")
    return shown_s


def merges_exactly(folder: Path) -> bool:
    counts = [400 + host for host in range(FLEET_SIZE)]
    recordings = [make_recording(folder / f"{host}.jsonl", count, host) for host, count in enumerate(counts)]
    for host, path in enumerate(recordings):
        path.write_text(path.read_text().replace('"host":"web-1"', f'"host":"web-{host}"', 1))
    measure_formats(f"{FLEET_SIZE} recordings of {sum(counts):,} blocks in all", recordings, folder, 1)
    measure_page(folder)
    report = json.loads((folder / "json.json").read_text())
    metrics = (folder / "prometheus.prometheus").read_text().splitlines()
    by_host = collections.Counter[str]()
    for line in metrics:
        if line.startswith("loopspy_blocks_total"):
            by_host[line.split('"')[1]] += int(line.split()[-1])
    totals = {report["summary"]["block_count"], len(report["blocks"]), sum(one["count"] for one in report["findings"])}
    return totals == {sum(counts)} and by_host == {f"web-{host}": count for host, count in enumerate(counts)}


def time_comparison(folder: Path, shape: str, command: str, size: int) -> float:
    paths = {version: folder / f"{shape}-{size}-{version}.jsonl" for version in ("OLD", "NEW")}
    for version, path in paths.items():
        if version in command and not path.exists():
            helper("crowds.py", path, shape, size, version)
    words = ["time", "--format", "%U %S", COMMAND, *(paths.get(word, word) for word in command.split())]
    result = subprocess.run(list(map(str, words)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    assert result.returncode in (0, 1), result.stderr
    return sum(map(float, result.stderr.split()[-2:]))


def measure_comparisons(folder: Path, sizes: tuple[int, ...]) -> dict[str, float]:
    """Returns how many times the CPU time grows from the smaller size to the larger."""
    print(f"\n{'CPU s':60}", *(f"{size:9,}" for size in sizes))
    growth = {}
    for shape, command in COMPARISONS:
        name = f"{shape}: {command}"
        small_s, large_s = (time_comparison(folder, shape, command, size) for size in sizes)
        print(f"{name:60} {small_s:9.2f} {large_s:9.2f}", flush=True)
        growth[name] = large_s / max(small_s, 0.01)
    return growth


def print_target(what: str, values: dict[str, float], limit: float, unit: str) -> None:
    worst = max(values, key=lambda name: values[name])
    outcome = "met" if values[worst] <= limit else "MISSED"
    print(f"{outcome:7}{what}: {values[worst]:.2f} {unit} ({worst}); the target is {limit:g} {unit}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help=f"one run of each, and not {HUGE:,} blocks")
    parser.add_argument("--comparisons", action="store_true", help="only diff and check")
    arguments = parser.parse_args()
    quick = arguments.quick
    repeats = 1 if quick else 3
    costs, shown_s = {}, {}
    with tempfile.TemporaryDirectory(prefix="loopspy-bench-") as name:
        folder = Path(name)
        sizes = tuple(size // 4 for size in CROWD_SIZES) if quick else CROWD_SIZES
        print_target("CPU time for ten times the crowd", measure_comparisons(folder, sizes), 20, "times")
        if arguments.comparisons:
            return 0
        for blocks in (SMALL, LARGE) if quick else (SMALL, LARGE, HUGE):
            recording = make_recording(folder / "run.jsonl", blocks)
            costs[blocks] = measure_formats(f"{blocks:,} blocks", [recording], folder, 1 if blocks == HUGE else repeats)
            shown_s[blocks] = measure_page(folder)
        is_exact = merges_exactly(folder)

    large = costs[LARGE]
    print()
    print_target(f"time for {LARGE:,} blocks", {name: cost.wall_s for name, cost in large.items()}, 1, "s")
    print_target("their peak memory", {name: cost.peak_mb for name, cost in large.items()}, 100, "MB")
    print_target("their page's size", {"html": large["html"].output_mb}, 10, "MB")
    print_target("its time to show", {"html": shown_s[LARGE]}, 2, "s")
    if not quick:
        growth = {name: cost.cpu_s / large[name].cpu_s for name, cost in costs[HUGE].items()}
        print_target("CPU time for ten times the blocks", growth, 12, "times")
    print(f"{'met' if is_exact else 'MISSED':7}{FLEET_SIZE} recordings merge with exact counts")
    return 0 if is_exact else 1


if __name__ == "__main__":
    sys.exit(main())
