.PHONY: bench

# PARTS picks among targets, scaling and peers, which are the default, and sizing and watching.
bench: NEED = build client bench
bench: deps ## measure speed against dsyevd, Redis, NumPy and scikit-learn (PARTS=targets is quick)
	@$(MAKE) --no-print-directory -j$(JOBS) all
	MATLUNCH_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests $(PYTHON) -B -m bench $(PARTS)
