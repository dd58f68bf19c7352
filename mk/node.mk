# What the tests of the Node reader need.
TEST_DEBS += esbuild node-typescript
NODE_ORACLE := $(BUILD)/testapps/node/oracle
TEST_PROGRAMS += $(NODE_ORACLE)/addon.node $(NODE_ORACLE)/probe

$(NODE_ORACLE)/addon.node: testapps/node/oracle/addon.c testapps/node/oracle/stop.h
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(CFLAGS) -fPIC -shared -pthread -o $@ $<

$(NODE_ORACLE)/probe: $(BUILD)/command/testapps/node/oracle/probe.o \
                      $(filter $(BUILD)/command/analyzer/stacks/% %/recording/stack.o %/common/text.o,$(COMMAND_OBJECTS))
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS) -o $@ $^ $(COMMAND_LIBS)

-include $(BUILD)/command/testapps/node/oracle/probe.d

$(BUILD)/tests/unit/test_v8_reader: private override LDFLAGS += \
    -Wl,--wrap=capture_read,--wrap=capture_word,--wrap=target_read,-E
