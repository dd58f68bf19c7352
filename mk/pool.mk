# The thread pool's test programs and benchmark.
POOL_APPS := $(BUILD)/testapps/pool
POOL_APP_FLAGS := $(LANGUAGE) -O2 -g -pthread $(WARNINGS)
TEST_PROGRAMS += $(addprefix $(POOL_APPS)/,mixed mixed-static scenes impostor addon.node)

$(POOL_APPS)/%: testapps/pool/%.c testapps/pool/clock.h
	@mkdir -p $(@D)
	$(CC) $(POOL_APP_FLAGS) -o $@ $< -luv

$(POOL_APPS)/mixed-static: testapps/pool/mixed.c testapps/pool/clock.h
	@mkdir -p $(@D)
	$(CC) $(POOL_APP_FLAGS) -no-pie -o $@ $< -luv_a

$(POOL_APPS)/addon.node: testapps/pool/addon.c
	@mkdir -p $(@D)
	$(CC) $(POOL_APP_FLAGS) -shared -fPIC -o $@ $<

# `pool` is one of the parts of bench-overhead.
$(BUILD)/bench/overhead/pool: bench/overhead/programs/pool.c bench/overhead/programs/clock.h
	@mkdir -p $(@D)
	$(CC) $(POOL_APP_FLAGS) -o $@ $< -luv

$(BUILD)/tests/unit/test_pool_lane: $(BUILD)/command/preload/pool/lane.o
$(BUILD)/tests/unit/test_pool_reader: private LDFLAGS += -Wl,--wrap=observed_send,--wrap=observed_gap,--wrap=observed_id \
                                                 -Wl,--wrap=observed_forget_pool
-include $(BUILD)/command/preload/pool/lane.d
