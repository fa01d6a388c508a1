UNIT_TESTS   := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(call objects,tests/unit/support)
PYTEST        = MATLUNCH_BUILD=$(abspath $(BUILD)) PYTHONDONTWRITEBYTECODE=1 \
                $(PYTHON) -m pytest -q -c tests/pytest.ini

.PHONY: test test-unit test-e2e test-asan test-tsan

test: NEED = build client manual deb test browser
test: deps ## install what the tests need, then run the unit and end-to-end tests
	@$(MAKE) --no-print-directory -j$(JOBS) all $(UNIT_TESTS)
	@$(MAKE) --no-print-directory -j$(JOBS) --output-sync test-unit
	@$(MAKE) --no-print-directory test-e2e

$(BUILD)/tests/unit/%: $(BUILD)/obj/tests/unit/%.o $(UNIT_SUPPORT) $(PROTOCOL_OBJECTS) \
                       $(BUILD)/libmatlunch.a
	@mkdir -p $(@D)
	@$(LINK) $^ $(call libraries,$(PROTOCOL_PACKAGES) cmocka) -o $@

$(BUILD)/tests/unit/test_memory: override LDFLAGS += \
    -Wl,--wrap=malloc,--wrap=calloc,--wrap=aligned_alloc,--wrap=free

test-unit: $(UNIT_TESTS:=.run)
%.run: %
	@$<

# For promtool.
build/tools/prometheus:
	@.ci/unpack-packages $@ prometheus

test-e2e: all build/tools/prometheus
	$(PYTEST) -n $(JOBS) tests/e2e $(PYTEST_FLAGS)

sanitized = $(MAKE) --no-print-directory -j$(JOBS) --output-sync BUILD=$(BUILD)/$(1) \
            CFLAGS="-O2 -g -fno-omit-frame-pointer -fsanitize=$(2) -fno-sanitize-recover=all"

test-asan: ## the tests under AddressSanitizer and UndefinedBehaviorSanitizer
	+@$(call sanitized,asan,address -fsanitize=undefined) all test-unit
	+@$(call sanitized,asan,address -fsanitize=undefined) test-e2e PYTEST_FLAGS="-m 'not plain'"

test-tsan: ## the end-to-end tests under ThreadSanitizer
	+@$(call sanitized,tsan,thread) test-e2e PYTEST_FLAGS="-m 'not plain'"
