.PHONY: bench

# PARTS picks among targets, scaling, sizing, peers and watching. Results go to $(BUILD)/bench/.
bench: NEED = build client bench
bench: deps ## measure speed against dsyevd, Redis, NumPy and scikit-learn (PARTS=targets is quick)
	@$(MAKE) --no-print-directory -j$(JOBS) all
	MATLUNCH_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests $(PYTHON) -B -m bench $(PARTS)
