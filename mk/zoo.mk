# The real programs that are run with and without the library, and the programs that imitate or escape it.
TEST_DEBS += libcap2-bin libpython3-dev musl-tools openssh-client perl
# Large programs: without them, their tests are skipped by name. .ci/install-runtimes brings Bun and Deno.
CI_DEBS += chromium default-jdk-headless golang-go php-cli ruby

ZOO_APPS := $(BUILD)/testapps/zoo
TEST_PROGRAMS += $(addprefix $(ZOO_APPS)/,impostor impostor-with-data embedded_python raw_wait starter new_libc.so \
                                          preloads preloads-musl) \
                 $(if $(shell command -v javac),$(ZOO_APPS)/Work.class) \
                 $(if $(shell command -v go),$(ZOO_APPS)/go-pure $(ZOO_APPS)/go-cgo)
TIDY_FLAGS += $(patsubst -I%,-isystem %,$(shell pkg-config --cflags python3-embed 2>/dev/null))

$(ZOO_APPS)/impostor $(ZOO_APPS)/impostor-with-data: testapps/zoo/impostor.c $(PLANTED)
	@mkdir -p $(@D)
	$(CC) $(APP_FLAGS) $(if $(filter %-data,$@),-DWITH_DATA) -rdynamic -o $@ $^

$(ZOO_APPS)/embedded_python: ZOO_FLAGS = $(shell pkg-config --cflags --libs python3-embed)

$(ZOO_APPS)/%: testapps/zoo/%.c
	@mkdir -p $(@D)
	$(CC) $(APP_FLAGS) -I. -o $@ $< $(ZOO_FLAGS)

$(ZOO_APPS)/new_libc.so: testapps/zoo/new_libc.c
	@mkdir -p $(@D)
	$(CC) $(APP_FLAGS) -shared -fPIC -o $@ $<

$(ZOO_APPS)/preloads-musl: testapps/zoo/preloads.c
	@mkdir -p $(@D)
	musl-gcc $(WARNINGS) -o $@ $<

$(ZOO_APPS)/Work.class: testapps/zoo/Work.java
	javac -Xlint:all -Werror -d $(@D) $<

$(ZOO_APPS)/go-pure: testapps/zoo/work.go
$(ZOO_APPS)/go-cgo: testapps/zoo/work.go testapps/zoo/with_c.go
$(ZOO_APPS)/go-pure $(ZOO_APPS)/go-cgo:
	CGO_ENABLED=$(if $(filter %-cgo,$@),1,0) GOCACHE=$(abspath $(BUILD))/apps/go-cache go build -o $@ $^
