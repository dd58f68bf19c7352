# The test programs for each kind of loop.
TEST_DEBS += g++ haproxy libasio-dev libev-dev libevent-dev liburing-dev memcached nginx-light
# Large toolchains: without them, their tests are skipped by name.
CI_DEBS += cargo default-jdk-headless golang-go librust-tokio-dev

LOOP_APPS := $(BUILD)/testapps/loops
APP_FLAGS := -O2 -g -D_GNU_SOURCE -D_FORTIFY_SOURCE=2 -pthread $(WARNINGS)
PLANTED := $(BUILD)/apps/planted.o $(BUILD)/apps/steps.o
TEST_PROGRAMS += $(patsubst testapps/c/loops/%.c,$(LOOP_APPS)/%,$(wildcard testapps/c/loops/*.c)) \
                 $(LOOP_APPS)/asio $(LOOP_APPS)/static $(LOOP_APPS)/slow_lookup.so $(LOOP_APPS)/neighbour.so \
                 $(LOOP_APPS)/endings-unoptimised \
                 $(if $(wildcard /usr/share/cargo/registry/tokio-1*),$(if $(shell command -v cargo),$(LOOP_APPS)/tokio)) \
                 $(if $(shell command -v javac),$(LOOP_APPS)/Selecting.class) \
                 $(if $(shell command -v go),$(LOOP_APPS)/go)

$(LOOP_APPS)/libuv $(LOOP_APPS)/endings $(LOOP_APPS)/endings-unoptimised: APP_LIBS = -luv
$(LOOP_APPS)/libevent: APP_LIBS = -levent_core
$(LOOP_APPS)/libev: APP_LIBS = -lev
$(LOOP_APPS)/liburing $(LOOP_APPS)/liburing_waits: APP_LIBS = -luring
$(LOOP_APPS)/glib: APP_LIBS = $(shell pkg-config --cflags --libs glib-2.0)

$(PLANTED): $(BUILD)/apps/%.o: testapps/c/%.c testapps/c/planted.h
	@mkdir -p $(@D) $(LOOP_APPS)
	$(CC) $(APP_FLAGS) -c -o $@ $<

$(LOOP_APPS)/%: testapps/c/loops/%.c $(PLANTED)
	$(CC) $(APP_FLAGS) -o $@ $^ $(APP_LIBS)

$(LOOP_APPS)/%-unoptimised: testapps/c/loops/%.c $(PLANTED)
	$(CC) $(APP_FLAGS) -O0 -U_FORTIFY_SOURCE -o $@ $^ $(APP_LIBS)

$(LOOP_APPS)/asio: testapps/c/loops/asio.cpp $(PLANTED)
	$(CXX) $(APP_FLAGS) -O1 -o $@ $^

# The linker warns of the name look-ups, which this copy never makes.
$(LOOP_APPS)/static: testapps/c/loops/raw.c $(PLANTED)
	$(CC) $(APP_FLAGS) -static -Wl,--defsym=getaddrinfo=abort -o $@ $^

$(LOOP_APPS)/%.so: testapps/c/mocks/%.c $(PLANTED)
	$(CC) $(APP_FLAGS) -shared -fPIC -o $@ $<

$(LOOP_APPS)/Selecting.class: testapps/java/Selecting.java $(PLANTED)
	javac -Xlint:all -Werror -d $(@D) $<

$(LOOP_APPS)/go: testapps/go/main.go $(PLANTED)
	GOCACHE=$(abspath $(BUILD))/apps/go-cache go build -o $@ $<

# Built in a copy, from Debian's crates, so that no lock file lands in the tree.
$(LOOP_APPS)/tokio: testapps/tokio/Cargo.toml testapps/tokio/src/main.rs $(PLANTED)
	cp -r testapps/tokio $(BUILD)/apps/
	cd $(BUILD)/apps/tokio && cargo build --quiet --release --offline \
	  --config 'source.crates-io.replace-with="debian"' --config 'source.debian.directory="/usr/share/cargo/registry"'
	cp $(BUILD)/apps/tokio/target/release/tokio-app $@
