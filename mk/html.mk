# The HTML report's style and script, which reports/html.c embeds.
# A page has no files to import, so the modules are joined, each after those that it imports, without their imports.
PAGE_STYLES := $(addprefix reports/html/,theme.css layout.css)
PAGE_MODULES := $(addprefix reports/html/,dom.js canvas.js data.js words.js view.js verdict.js filters.js lanes.js \
                  gestures.js timeline.js findings.js flame.js histogram.js pools.js lists.js main.js)

$(BUILD)/command/reports/html.o: $(BUILD)/html/page.css $(BUILD)/html/page.js

$(BUILD)/html/page.css: $(PAGE_STYLES)
	@mkdir -p $(@D)
	cat $^ >$@

$(BUILD)/html/page.js: $(PAGE_MODULES)
	@mkdir -p $(@D)
	sed '/^import /d' $^ >$@
