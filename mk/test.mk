# make test, make test-sanitized and make stress. pytest runs everything, the C unit tests too (tests/test_unit.py).
# Any file in mk/ adds the programs that its tests need to TEST_PROGRAMS. TESTS="-k gate" passes arguments to pytest.
TEST_DEBS += binutils libcmocka-dev libuv1-dev nodejs python3-jsonschema python3-pytest python3-uvloop redis-server \
             redis-tools

PYTEST = LOOPSPY_TEST_BUILD=$(BUILD) /usr/bin/python3 -m pytest
UNIT_SOURCES := $(wildcard tests/unit/test_*.c)
UNIT_PROGRAMS := $(UNIT_SOURCES:%.c=$(BUILD)/%)

# Linked as shared libraries, gcc's two runtimes do not both honour log_path.
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer \
              -static-libasan -static-libubsan
SANITIZED_MAKE = mk/sanitized $(MAKE) BUILD=$(BUILD)/sanitize SANITIZE='$(SANITIZERS)'

.PHONY: test test-programs test-sanitized stress
.SECONDEXPANSION: # TEST_PROGRAMS may grow in files that are read later
test-programs: all $(UNIT_PROGRAMS) $$(TEST_PROGRAMS)

test: test-programs
	$(PYTEST) -m 'not stress and not packaging' $(TESTS)

test-sanitized:
	+$(SANITIZED_MAKE) test

stress: test-programs
	$(PYTEST) -m stress $(TESTS)
	+LOOPSPY_FUZZ_SECONDS=600 $(SANITIZED_MAKE) test TESTS=tests/test_unit.py

$(UNIT_PROGRAMS): $(BUILD)/%: $(BUILD)/command/%.o $(filter-out %/cli/main.o,$(COMMAND_OBJECTS))
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS) -o $@ $^ $(COMMAND_LIBS) -lcmocka

-include $(UNIT_SOURCES:%.c=$(BUILD)/command/%.d)
