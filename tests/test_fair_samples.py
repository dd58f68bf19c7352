"""Samples fall where the time goes, and a block's own time is neither invented nor excused."""

import os

import pytest

from planted import built, samples_of
from recordings import Recording, js, sample
from runtimes import every_node
from test_causes import hogs

OFTEN = {"LOOPSPY_INTERVAL": "2ms"}


def long_findings(report):
    return [report.finding_of(block) for block in report.blocks() if block["duration_ms"] >= 250]


@pytest.mark.parametrize("call, microseconds", [("write", 3), ("write", 0.3), ("stdio", 3), ("socket", 3)])
def test_frequent_brief_calls_get_their_share_of_the_samples(lab, call, microseconds):
    _, [truth] = lab.record(built(lab, "brief_calls"), call, microseconds, env=OFTEN)
    samples = samples_of(lab)
    calling, computing = (sum(count for functions, count, *_ in samples if name in functions)
                          for name in ("log_order", "price_order"))
    total = calling + computing
    assert total > 0.6 * sum(count for _, count, *_ in samples)
    # Four standard deviations at the worst, and a tenth for the clock's and the hook's own time.
    assert calling / total == pytest.approx(truth["calling"], abs=0.1 + 2 / total ** 0.5)


def test_the_work_between_brief_calls_is_blamed(lab):
    report, _ = lab.record(built(lab, "brief_calls"), "write", 5)
    assert [(each["cause"], each["culprit"]["function"]) for each in long_findings(report)] == [
        ("cpu", "price_order")] * 4


@every_node
def test_the_work_between_brief_calls_is_blamed_in_node(lab, node):
    report, _ = lab.record(node, lab.app("node/logging.js"))
    assert [(each["cause"], each["culprit"]["function"]) for each in long_findings(report)] == [
        ("cpu", "priceOrder")] * 3


def test_the_librarys_own_calls_are_not_the_programs(lab):
    lab.record(built(lab, "brief_calls"), "reopen", 0, env=OFTEN)
    calls = {call for *_, call, _ in samples_of(lab)}
    assert "open" in calls and calls <= {None, "open", "write", "close"}


def test_closing_a_socket_is_not_file_io(lab):
    lab.record(built(lab, "brief_calls"), "socket", 0, env=OFTEN)
    assert {cause for _, _, cause, *_ in samples_of(lab)} == {"cpu"}
    assert any("close" in (name or "") for functions, *_ in samples_of(lab) for name in functions)


@pytest.mark.parametrize("stackless, culprit", [(93, None), (60, None), (5, "logOrder")])
def test_a_block_that_is_mostly_without_a_stack_has_no_culprit(lab, stackless, culprit):
    recording = Recording()
    recording.block(400, [sample(None, stackless), sample([js("logOrder")], 100 - stackless, "file_io", call="write")])
    [finding] = lab.report(recording.save(lab.recording))["findings"]
    assert (finding["culprit"] and finding["culprit"]["function"], finding["cause"]) == (
        culprit, "file_io" if culprit else "cpu")
    assert ("has no stack" in lab.loopspy("report", lab.recording).stdout) == (culprit is None)


def stolen_ms():
    with open("/proc/stat") as counters:
        return int(counters.readline().split()[8]) * 1000 / os.sysconf("SC_CLK_TCK")


def test_a_starved_recorder_invents_no_waiting(lab):
    script = f'echo "$LOOPSPY_SESSION"; read go; exec {built(lab, "raw")} "8*compute:120"'
    with hogs(lab, 2 * len(os.sched_getaffinity(0))), lab.start("sh", "-c", script, stdin=-1) as process:
        recorder = int(process.stdout.readline().split("-")[-1], 16)
        lab.report()
        os.setpriority(os.PRIO_PROCESS, recorder, 19)
        before_ms = stolen_ms()
        process.communicate("go\n")
    # Nothing tells a thread of the time that a hypervisor takes, which /proc counts in hundredths of a second.
    allowed_ms = stolen_ms() - before_ms + 10
    blocks = lab.report().own_blocks()
    assert len(blocks) == 8 and sum(block["time_ms"]["wait"] for block in blocks) < allowed_ms


EXITS_AFTER_WORK = """setTimeout(() => {
  for (const start = process.cpuUsage().user; process.cpuUsage().user < start + 500000;) for (let i = 0; i < 1e6; i++);
  process.on('exit', () => { for (const end = Date.now() + 100; Date.now() < end;); });
  process.exit();
}, 50)"""


def test_without_the_schedulers_counters_no_work_is_excused(lab):
    script = f"""mount --bind /dev/null /proc/$$/task/$$/schedstat || exit 77
        LD_PRELOAD={lab.library} exec node -e "$0" """
    result = lab.run("unshare", "--map-root-user", "--mount", "sh", "-c", script, EXITS_AFTER_WORK,
                     env={"LD_PRELOAD": None})
    if result.returncode == 77 or "unshare failed" in result.stderr:
        pytest.skip("an ordinary user cannot make namespaces here")
    report = lab.report()
    assert max(block["own_ms"] for block in report.blocks()) > 400
    assert any("schedstat" in gap["why"] for gap in report["gaps"])
    assert lab.loopspy("check", "--max-block", "200ms", lab.recording).returncode == 1


def test_long_pauses_excuse_no_waiting(lab):
    with hogs(lab, 2 * len(os.sched_getaffinity(0))):
        report, _ = lab.record(built(lab, "raw"), "4*spin_then_nap:200")
    assert [block["time_ms"]["wait"] > 100 for block in report.own_blocks()] == [True] * 4  # of 140
