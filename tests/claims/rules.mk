.PHONY: claims

# PARTS picks among the claims by file name, and SEED reseeds them. Results go to $(BUILD)/claims/.
claims: NEED = build client claims
claims: deps ## reproduce the two talks' claims against a live daemon (PARTS=hedge runs one)
	@$(MAKE) --no-print-directory -j$(JOBS) all
	MATLUNCH_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests $(PYTHON) -B -m claims \
	    $(if $(SEED),--seed $(SEED)) $(PARTS)
