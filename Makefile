# Builds build/libloopspy.so and build/loopspy. The other targets are in mk/, one topic a file.
BUILD ?= build
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow $(if $(WERROR),-Werror)
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -I.

PACKAGES := capstone glib-2.0 libcjson libdw libelf libunwind-generic zlib
COMMAND_FLAGS := -Ianalyzer -I$(BUILD) $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES) 2>/dev/null))
# Capstone is loaded only when it is needed (analyzer/stacks/native/instructions.c).
COMMAND_LIBS := $(shell pkg-config --libs $(filter-out capstone,$(PACKAGES)) 2>/dev/null) -liberty -lm -pthread
# Hooks publish their frame pointer, and C++ exceptions and pthread_cancel unwind through them.
LIBRARY_FLAGS := -fPIC -fvisibility=hidden -fno-plt -fno-omit-frame-pointer -fasynchronous-unwind-tables \
                 -ftls-model=initial-exec -U_FORTIFY_SOURCE
# Without -Bsymbolic-functions, a call to one of its own hooks would reach a program's function of the same name.
LIBRARY_LINKING := -Bsymbolic-functions,-z,now,-z,defs,-z,nodelete,--version-script=preload/versions.map

COMMON_SOURCES := $(wildcard common/*.c)
LIBRARY_SOURCES := $(wildcard preload/*.c preload/*/*.c) $(COMMON_SOURCES)
COMMAND_SOURCES := $(shell find analyzer reports -name '*.c') $(COMMON_SOURCES)
LIBRARY_OBJECTS := $(LIBRARY_SOURCES:%.c=$(BUILD)/library/%.o)
COMMAND_OBJECTS := $(COMMAND_SOURCES:%.c=$(BUILD)/command/%.o)

.DELETE_ON_ERROR:
.PHONY: all clean
all: $(BUILD)/libloopspy.so $(BUILD)/loopspy

$(BUILD)/libloopspy.so: $(LIBRARY_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,$(LIBRARY_LINKING) -o $@ $^

$(BUILD)/loopspy: $(COMMAND_OBJECTS)
	$(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS) -o $@ $^ $(COMMAND_LIBS)

$(BUILD)/library/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(LIBRARY_FLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/command/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(SANITIZE) $(COMMAND_FLAGS) -MMD -MP -c -o $@ $<

clean:
	rm -rf $(BUILD)

-include $(LIBRARY_OBJECTS:.o=.d) $(COMMAND_OBJECTS:.o=.d)
include $(wildcard mk/*.mk)
