# What the tests of the command line and the gate need.
TEST_DEBS += groff-base npm python3-markdown-it python3-pytest-asyncio python3-yaml

# Without them, the tests that need Jest, Mocha, yarn or pnpm are skipped.
ci-deps: tests/runners/node_modules
