.PHONY: bench

# PARTS picks among the names in __main__.py. All but scaling take about a minute or less.
bench: NEED = build client bench
bench: deps ## measure speed against dsyevd, Redis, NumPy and scikit-learn (PARTS="images sketch" is quick)
	@$(MAKE) --no-print-directory -j$(JOBS) all
	MATLUNCH_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests $(PYTHON) -B -m bench $(PARTS)
