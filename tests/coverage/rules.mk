.PHONY: coverage

COVERED = $(BUILD)/coverage
covered = $(MAKE) --no-print-directory -j$(JOBS) --output-sync BUILD=$(COVERED) \
          CFLAGS="-O2 -g -fno-inline --coverage -fprofile-abs-path"

# Threads share the counters without a lock, so gcov may print a negative count, which is skipped.
coverage: NEED = $(EVERY_NEED) coverage
coverage: deps build/tools/prometheus ## the lines of C that the unit and end-to-end tests never run
	@mkdir -p $(COVERED) && find $(COVERED) -name '*.gcda' -delete
	+@$(covered) all test-unit
	+@$(covered) test-e2e PYTEST_FLAGS=--ignore=tests/e2e/test_install.py
	cd $(COVERED) && gcovr --gcov-ignore-parse-errors --root $(CURDIR) --object-directory . \
	    --filter '$(CURDIR)/(lib|protocol|daemon)/' .
