FUZZERS      ?= framing requests snapshots
FUZZ_SECONDS ?= 60
FUZZ_BUILD    = $(BUILD)/fuzz
# Instrumented loops cannot be vectorised, and clang would say so.
FUZZ_CFLAGS   = -O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all \
                -Wno-pass-failed

.PHONY: fuzz

# The corpus grows from run to run. An input that fails is left in $(FUZZ_BUILD).
fuzz: NEED = build client fuzz
fuzz: deps ## run each of FUZZERS under libFuzzer for FUZZ_SECONDS
	@$(MAKE) --no-print-directory -j$(JOBS) $(BUILD)/matlunchd
	@$(MAKE) --no-print-directory -j$(JOBS) BUILD=$(FUZZ_BUILD) CC=clang CFLAGS="$(FUZZ_CFLAGS)" \
	    $(FUZZERS:%=$(FUZZ_BUILD)/fuzz-%)
	MATLUNCH_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests $(PYTHON) -B tests/fuzz/seeds.py $(FUZZ_BUILD)
	for name in $(FUZZERS); do \
	    $(FUZZ_BUILD)/fuzz-$$name -max_total_time=$(FUZZ_SECONDS) -max_len=16384 -timeout=30 \
	        -entropic_scale_per_exec_time=1 -verbosity=0 -print_final_stats=1 \
	        -dict=$(FUZZ_BUILD)/words \
	        -artifact_prefix=$(FUZZ_BUILD)/$$name- $(FUZZ_BUILD)/corpus/$$name || exit; \
	done

$(BUILD)/fuzz-%: $(BUILD)/obj/tests/fuzz/%.o $(BUILD)/obj/tests/fuzz/harness.o \
                 $(filter-out %/main.o,$(DAEMON_OBJECTS)) $(PROTOCOL_OBJECTS) $(BUILD)/libmatlunch.a
	@echo "  LD $@"
	@$(LINK) -fsanitize=fuzzer $^ $(call libraries,$(DAEMON_PACKAGES)) -o $@
