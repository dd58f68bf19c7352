"""Prints how many tests of a JUnit file passed, failed and were skipped."""

import sys
from xml.etree import ElementTree

cases = [{outcome.tag for outcome in case} for case in ElementTree.parse(sys.argv[1]).iter("testcase")]
failed = sum(1 for outcomes in cases if outcomes & {"failure", "error"})
skipped = sum(1 for outcomes in cases if "skipped" in outcomes and not outcomes & {"failure", "error"})
print(len(cases) - failed - skipped, failed, skipped)
