PYTHON_SOURCES := $(shell find clients/python/matlunch -name '*.py')

.PHONY: demo

all: $(BUILD)/matlunch

# One self-contained file: a zip of the package, with its byte code for a quick start.
$(BUILD)/matlunch: $(PYTHON_SOURCES)
	@echo "  PY $@"
	@rm -rf $(BUILD)/zipapp && mkdir -p $(BUILD)/zipapp
	@cd clients/python && cp --parents $(^:clients/python/%=%) $(abspath $(BUILD))/zipapp
	@$(PYTHON) -m compileall -q -b -s $(BUILD)/zipapp --invalidation-mode unchecked-hash $(BUILD)/zipapp
	@$(PYTHON) -m zipapp $(BUILD)/zipapp -m matlunch.cli.main:run -p "$$(command -v $(PYTHON))" -o $@
	@chmod +x $@

demo: NEED = build client
demo: deps ## install what is missing, build, and run three jobs on generated files
	@$(MAKE) --no-print-directory -j$(JOBS) all
	@clients/examples/demo.sh $(BUILD) $(PYTHON)
