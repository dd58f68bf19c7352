# The test programs that show a host to be unharmed.
TEST_DEBS += libjemalloc2 strace util-linux
CI_DEBS += gdb libpython3.11-testsuite

HOST_APPS := $(BUILD)/testapps/hosts
TEST_PROGRAMS += $(patsubst testapps/c/hosts/%.c,$(HOST_APPS)/%,$(wildcard testapps/c/hosts/*.c)) \
                 $(HOST_APPS)/habits $(HOST_APPS)/habits-asan
PLANTED_OBJECTS := $(BUILD)/apps/planted.o $(BUILD)/apps/steps.o

$(HOST_APPS)/hammer $(HOST_APPS)/bystander: APP_LIBS = -luring

$(HOST_APPS)/%: testapps/c/hosts/%.c $(PLANTED_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(APP_FLAGS) -I. -o $@ $^ $(APP_LIBS)

$(HOST_APPS)/habits $(HOST_APPS)/habits-asan: testapps/c/hosts/habits.cpp $(PLANTED_OBJECTS)
	@mkdir -p $(@D)
	$(CXX) $(APP_FLAGS) $(if $(filter %-asan,$@),-fsanitize=address) -Wl,-z,now -o $@ $^

$(HOST_APPS)/vandal: common/session.c common/text.c
