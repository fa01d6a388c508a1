test-e2e: $(patsubst tests/faults/%.c,$(BUILD)/tests/%.so,$(wildcard tests/faults/*.c))

# Without CFLAGS: a preloaded library comes before a sanitizer's runtime, so it cannot use one.
$(BUILD)/tests/%.so: tests/faults/%.c tests/faults/shared_file.h
	@mkdir -p $(@D)
	@echo "  CC $<"
	@$(CC) $(LANGUAGE) $(WARNINGS) -O2 -shared -fPIC $< -o $@
