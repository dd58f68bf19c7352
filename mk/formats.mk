# The programs that read each format in its tests, and the benchmark of all formats.
# libdevel-nytprof-perl is where Debian has flamegraph.pl, and prometheus is where it has promtool.
TEST_DEBS += cmark-gfm
CI_DEBS += chromium chromium-driver golang-go libdevel-nytprof-perl npm prometheus python3-selenium time

DEVTOOLS := tests/devtools/node_modules/.package-lock.json
ci-deps: $(DEVTOOLS)
$(DEVTOOLS): tests/devtools/package-lock.json
	cd tests/devtools && npm ci --no-audit --no-fund --ignore-scripts

.PHONY: bench-reports
bench: bench-reports
bench-reports: all
	@LOOPSPY_BENCH_BUILD=$(BUILD) /usr/bin/python3 bench/reports.py $(if $(QUICK),--quick)
