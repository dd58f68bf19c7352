# The tests under seccomp filters and containers' inits. systemd is there for its lists of system calls.
TEST_DEBS += dumb-init libseccomp-dev systemd tini

SANDBOX_APPS := $(BUILD)/testapps/sandboxes
TEST_PROGRAMS += $(addprefix $(SANDBOX_APPS)/,filter filter-static forks frugal names_tracer raw_filter)

$(SANDBOX_APPS)/filter: APP_LIBS = -lseccomp

$(SANDBOX_APPS)/%: testapps/c/sandboxes/%.c $(BUILD)/apps/planted.o $(BUILD)/apps/steps.o
	@mkdir -p $(@D)
	$(CC) $(APP_FLAGS) -I. -o $@ $^ $(APP_LIBS)

$(SANDBOX_APPS)/filter-static: testapps/c/sandboxes/filter.c
	@mkdir -p $(@D)
	$(CC) $(APP_FLAGS) -static -o $@ $^ -lseccomp

$(SANDBOX_APPS)/frugal: testapps/c/sandboxes/frugal.c
	@mkdir -p $(@D)
	$(CC) $(APP_FLAGS) -o $@ $^
