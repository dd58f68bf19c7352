"""The library calls a runtime's function only in the real runtime."""

import pytest

from planted import planted_blocks

NAPS = """
import asyncio, time
async def nap():
    await asyncio.sleep(0.05)
    time.sleep(0.2)
    await asyncio.sleep(0.01)
asyncio.run(nap())
"""


@pytest.mark.parametrize("impostor", ["impostor", "impostor-with-data"])
def test_an_imitation_is_not_called_and_its_blocks_are_found(lab, impostor):
    report, truths = lab.record(lab.app(f"zoo/{impostor}"), "compute:100")
    [block] = planted_blocks(report, truths)
    assert report.finding_of(block)["culprit"]["function"] == "compute"


def test_python_is_recognised_in_a_program_that_embeds_it(lab):
    (lab.folder / "naps.py").write_text(NAPS)
    report, _ = lab.record(lab.app("zoo/embedded_python"), "naps.py")
    culprit = report.finding_of(max(report.blocks(), key=lambda block: block["own_ms"]))["culprit"]
    assert (culprit["language"], culprit["function"], culprit["line"]) == ("python", "nap", 5)
