SOAK_KILLS  ?= 500
SOAK_TRIALS ?= 10000000

.PHONY: soak

soak: NEED = build client
soak: deps ## kill a busy daemon SOAK_KILLS times, then run it to SOAK_TRIALS and watch its memory
	@$(MAKE) --no-print-directory -j$(JOBS) $(BUILD)/matlunchd
	MATLUNCH_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests $(PYTHON) -B tests/soak/soak.py \
	    $(SOAK_KILLS) $(SOAK_TRIALS)
