# make bench runs every benchmark: other files in mk/ add theirs as prerequisites. Do not give it -j.
# make bench-overhead PARTS="hooks pause" runs some parts of one, and QUICK=1 makes fewer repeats.
CI_DEBS += nginx npm

BENCH_PROGRAMS := $(patsubst bench/overhead/programs/%.c,$(BUILD)/bench/overhead/%,$(wildcard bench/overhead/programs/*.c))
SENTRY_ADDON := bench/overhead/programs/sentry/node_modules

.PHONY: bench bench-overhead bench-programs
bench: bench-overhead
bench-programs: $(BENCH_PROGRAMS)

bench-overhead: all bench-programs $(SENTRY_ADDON)
	@LOOPSPY_BENCH_BUILD=$(BUILD) /usr/bin/python3 bench/overhead $(if $(QUICK),--quick) $(PARTS)

$(BUILD)/bench/overhead/%: bench/overhead/programs/%.c bench/overhead/programs/clock.h
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(CFLAGS) -pthread -o $@ $<
