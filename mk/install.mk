# make install and uninstall, make deb and make dist. The library and the command find each other through ../bin and
# ../lib, so only PREFIX moves.
CI_DEBS += debootstrap dpkg-dev git
PREFIX ?= /usr/local
VERSION = $(shell sed -n 's/^\#define LOOPSPY_VERSION "\(.*\)"/\1/p' common/settings.h)

# Each is SOURCE:FOLDER, the folder under PREFIX.
INSTALLED = $(BUILD)/loopspy:bin $(BUILD)/libloopspy.so:lib $(BUILD)/loopspy.1:share/man/man1 \
            $(BUILD)/completion/loopspy:share/bash-completion/completions \
            $(addsuffix :share/doc/loopspy,LICENSE $(wildcard README.md CHANGELOG.md)) \
            $(addsuffix :share/doc/loopspy/docs,$(wildcard docs/*.*)) reports/report.schema.json:share/loopspy
source_of = $(firstword $(subst :, ,$(1)))
path_of = "$(DESTDIR)$(PREFIX)/$(lastword $(subst :, ,$(1)))/$(notdir $(call source_of,$(1)))"
mode_of = $(if $(filter %:bin,$(1)),755,644)
# The loader finds a bare LD_PRELOAD=libloopspy.so through its cache.
UPDATE_CACHE = $(if $(DESTDIR),,if [ "$$(id -u)" = 0 ]; then /sbin/ldconfig; fi)

# The command loads it by dlopen, so no tool finds it among its needs.
CAPSTONE = $(shell pkg-config --variable=libdir capstone)/libcapstone.so.$(shell pkg-config --modversion capstone | cut -d. -f1)

.PHONY: install uninstall deb dist test-packaging installed-files
installed-files: $(foreach file,$(INSTALLED),$(call source_of,$(file)))

install: installed-files
	@$(foreach file,$(INSTALLED),install -D -m $(call mode_of,$(file)) $(call source_of,$(file)) $(call path_of,$(file)) &&) true
	@$(UPDATE_CACHE)
ifeq ($(DESTDIR),)
	@/sbin/ldconfig -p | grep -q 'libloopspy\.so ' && library=libloopspy.so || library="$(PREFIX)/lib/libloopspy.so"; \
	  echo "Installed in $(PREFIX). Record with: LD_PRELOAD=$$library ./server"
endif

uninstall:
	@rm -f $(foreach file,$(INSTALLED),$(call path_of,$(file)))
	@rm -rf "$(DESTDIR)$(PREFIX)/share/doc/loopspy" "$(DESTDIR)$(PREFIX)/share/loopspy"
	@$(UPDATE_CACHE)

$(BUILD)/loopspy.1: $(BUILD)/loopspy
	$< man > $@

$(BUILD)/completion/loopspy: $(BUILD)/loopspy
	@mkdir -p $(@D)
	$< completion > $@

deb: installed-files
	rm -rf $(BUILD)/deb
	$(MAKE) install DESTDIR=$(BUILD)/deb PREFIX=/usr
	packaging/deb $(BUILD)/deb $(VERSION) $(BUILD) $(CAPSTONE)

# An RPATH, unlike a RUNPATH, also serves the libraries' own needs, and outranks the host's LD_LIBRARY_PATH.
$(BUILD)/relocatable/loopspy: $(COMMAND_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/../lib/loopspy' -o $@ $^ $(COMMAND_LIBS)

DIST = loopspy-$(VERSION)-linux-x86_64
dist: installed-files $(BUILD)/relocatable/loopspy
	rm -rf $(BUILD)/$(DIST)
	$(MAKE) install DESTDIR=$(BUILD)/$(DIST) PREFIX=
	install -s $(BUILD)/relocatable/loopspy $(BUILD)/$(DIST)/bin
	strip --strip-unneeded $(BUILD)/$(DIST)/lib/libloopspy.so
	packaging/bundle-libraries $(BUILD)/$(DIST) $(CAPSTONE)
	tar -czf $(BUILD)/$(DIST).tar.gz -C $(BUILD) --sort=name --owner=0 --group=0 --mode=u=rwX,go=rX $(DIST)

# The tests build a clone of the last commit, in a minimal Debian or Ubuntu. They need root.
test-packaging:
	$(PYTEST) -m 'packaging and not stress' $(TESTS)
