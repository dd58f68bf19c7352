# What the tests of the command line and the gate need.
TEST_DEBS += git groff-base npm python3-markdown-it python3-pytest-asyncio python3-yaml

# Without them, the tests that need Jest, Mocha, yarn or pnpm are skipped.
ci-deps: tests/runners/node_modules

# The tail call needs -O2, whatever CFLAGS has.
TEST_PROGRAMS += $(BUILD)/testapps/gate/tail_call
$(BUILD)/testapps/gate/tail_call: testapps/gate/tail_call.c
	@mkdir -p $(@D)
	$(CC) -O2 -g -o $@ $< -luv
