# Debian packages. Any file in mk/ adds to BUILD_DEBS (for make), TEST_DEBS (make test and make demo) and CI_DEBS
# (.ci/run, make lint, make stress and make bench). `make deps` installs the first two, `make ci-deps` all three.
BUILD_DEBS += gcc libc6-dev pkg-config libcapstone-dev libcjson-dev libdw-dev libelf-dev libglib2.0-dev \
              libiberty-dev libunwind-dev zlib1g-dev
WANTED_DEBS = $(sort $(BUILD_DEBS) $(TEST_DEBS) $(if $(filter ci-deps,$(MAKECMDGOALS)),$(CI_DEBS)))

.PHONY: deps ci-deps FORCE
deps ci-deps:
	@echo "All $(words $(WANTED_DEBS)) packages are installed."

# Make brings its makefiles up to date before any goal, and starts afresh when one has changed. So `make -j deps test`
# installs first, and then asks pkg-config again. Make does this under -n too, hence the test for it.
ifneq ($(filter deps ci-deps,$(MAKECMDGOALS)),)
ifeq ($(MAKE_RESTARTS)$(findstring n,$(firstword -$(MAKEFLAGS))),)
mk/deps.mk: FORCE
	@mk/debs install $(WANTED_DEBS) && touch $@
endif
endif

# The probe is for the libraries themselves, not for their packages, so that other systems can build too.
$(LIBRARY_OBJECTS) $(COMMAND_OBJECTS): | $(BUILD)/libraries-found
$(BUILD)/libraries-found:
	@pkg-config --exists --print-errors $(PACKAGES) && \
	  $(CC) $(CPPFLAGS) -E -include libiberty/demangle.h -x c /dev/null >/dev/null || { \
	  echo "Missing packages (Debian's names):" $$(mk/debs missing $(sort $(BUILD_DEBS))) >&2; \
	  echo "On Debian and Ubuntu, 'make deps' installs them." >&2; exit 1; }
	@mkdir -p $(@D) && touch $@

%/node_modules: %/package-lock.json
	cd $* && npm ci --no-audit --no-fund --ignore-scripts
	@touch $@
