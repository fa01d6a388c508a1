.PHONY: coverage

COVERED = $(BUILD)/coverage
covered = $(MAKE) --no-print-directory -j$(JOBS) --output-sync BUILD=$(COVERED) \
          CFLAGS="-O2 -g -fno-inline --coverage"

coverage: NEED = build client manual deb test browser coverage
coverage: deps ## the lines of C that the unit and end-to-end tests never run
	@mkdir -p $(COVERED) && find $(COVERED) -name '*.gcda' -delete
	+@$(covered) all test-unit
	+@$(covered) test-e2e PYTEST_FLAGS="-m 'not plain'"
	gcovr -j $(JOBS) --filter '(lib|protocol|daemon)/' $(COVERED)
