# make lint runs every linter; make lint-tidy and the like run one. They read the files that git knows or could add.
# Any file in mk/ adds the include paths that its test programs need to TIDY_FLAGS.
CI_DEBS += clang-format clang-tidy flake8 git golang-go mypy npm rustfmt shellcheck

sources = $(wildcard $(shell git ls-files --cached --others --exclude-standard -- $(1) 2>/dev/null))
ESLINT := .ci/eslint/node_modules/.bin/eslint --config .ci/eslint/eslint.config.js
LINTERS := format tidy flake8 mypy eslint shellcheck rustfmt gofmt

.PHONY: lint $(LINTERS:%=lint-%)
lint: $(LINTERS:%=lint-%)

lint-format:
	@clang-format --dry-run --Werror $(call sources,'*.c' '*.h' '*.cc' '*.cpp')

# `make tidy/preload/slots.c` checks one file. The objects' rules make the generated headers.
lint-tidy: $(addprefix tidy/,$(call sources,'*.c'))
tidy/%.c: $(COMMAND_OBJECTS)
	@clang-tidy --quiet $*.c -- $(LANGUAGE) $(COMMAND_FLAGS) $(TIDY_FLAGS) -fno-caret-diagnostics

lint-flake8:
	@/usr/bin/python3 -m flake8 $(call sources,'*.py')

lint-mypy:
	@/usr/bin/python3 -m mypy --strict --cache-dir $(BUILD)/mypy $(call sources,'*.py' ':!tests' ':!testapps')

lint-eslint: .ci/eslint/node_modules
	@$(ESLINT) --max-warnings 0 $(call sources,'*.js' '*.cjs' '*.mjs')

lint-shellcheck:
	@shellcheck $$(git grep --untracked -lE '^#!/(usr/)?bin/(env )?(ba)?sh' -- ':!*.md' ':!*.py' ':!*.c')

lint-rustfmt:
	@$(foreach file,$(call sources,'*.rs'),rustfmt --check --edition 2021 --config max_width=120 $(file) &&) true

lint-gofmt:
	@differences=$$(gofmt -d $(call sources,'*.go') </dev/null) && test -z "$$differences" || { echo "$$differences"; false; }
