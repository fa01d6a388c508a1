UNIT_TESTS   := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(call objects,tests/unit/support)
PYTEST        = MATLUNCH_BUILD=$(abspath $(BUILD)) PYTHONDONTWRITEBYTECODE=1 \
                $(PYTHON) -m pytest -q -c tests/pytest.ini
PROMETHEUS   := build/tools/prometheus
EVERY_NEED    = build client manual deb test full browser

.PHONY: test test-all test-unit test-e2e test-full test-asan test-tsan

test: NEED = build client test
test: deps ## the unit tests, and the end-to-end tests that need only pytest and NumPy
	@$(MAKE) --no-print-directory -j$(JOBS) all $(UNIT_TESTS)
	@$(MAKE) --no-print-directory -j$(JOBS) --output-sync test-unit
	@$(MAKE) --no-print-directory test-e2e MARKS="not full"

test-all: test ## those, then the browser, the packages, real data, the sanitizers and the cluster
	@$(MAKE) --no-print-directory test-full
	@$(MAKE) --no-print-directory test-asan
	@$(MAKE) --no-print-directory test-cluster

test-full test-asan test-tsan: NEED = $(EVERY_NEED)
test-full: deps $(PROMETHEUS)
	@$(MAKE) --no-print-directory test-e2e MARKS=full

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
$(PROMETHEUS):
	@.ci/unpack-packages $@ prometheus

test-e2e: all
	$(PYTEST) -n $(JOBS) -m "$(MARKS)" tests/e2e $(PYTEST_FLAGS)

sanitized = $(MAKE) --no-print-directory -j$(JOBS) --output-sync BUILD=$(BUILD)/$(1) \
            CFLAGS="-O2 -g -fno-omit-frame-pointer -fsanitize=$(2) -fno-sanitize-recover=all"

test-asan: deps ## the tests under AddressSanitizer and UndefinedBehaviorSanitizer
	+@$(call sanitized,asan,address -fsanitize=undefined) all test-unit
	+@$(call sanitized,asan,address -fsanitize=undefined) test-e2e MARKS="not plain"

test-tsan: deps ## the end-to-end tests under ThreadSanitizer
	+@$(call sanitized,tsan,thread) test-e2e MARKS="not plain"
