C_FILES := $(shell find lib protocol daemon clients tests -name '*.[ch]')

.PHONY: lint lint-format lint-layers lint-python format

lint: NEED = build client lint
lint: deps ## clang-format, clang-tidy, the order of the folders, flake8 and mypy
	@$(MAKE) --no-print-directory -j$(JOBS) --output-sync lint-format lint-layers lint-python \
	    $(patsubst %.c,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))

lint-format:
	@clang-format --dry-run -Werror $(C_FILES)

lint-layers: $(LIB_OBJECTS) $(PROTOCOL_OBJECTS) $(DAEMON_OBJECTS)
	$(PYTHON) .ci/check-layers $(BUILD)/obj

lint-python:
	$(PYTHON) -m flake8 . .ci/check-layers
	$(PYTHON) -m mypy --strict --cache-dir $(BUILD)/mypy --config-file clients/python/pyproject.toml \
	    $(shell find clients -name '*.py')

$(BUILD)/tidy/%.ok: %.c $(filter %.h,$(C_FILES)) .clang-tidy
	@echo "  TIDY $<"
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(LANGUAGE) -Ilib 2>$@.log || { cat $@.log; false; }
	@touch $@

format: ## rewrite the C files in the project's layout
	clang-format -i $(C_FILES)
