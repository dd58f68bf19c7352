.PHONY: demo
demo: all
	@demo/run $(BUILD)
