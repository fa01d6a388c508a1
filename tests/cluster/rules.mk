SERVERS := build/tools/servers

.PHONY: test-cluster run-cluster test-cluster-asan test-cluster-tsan bench-cluster

$(SERVERS):
	@.ci/unpack-packages $@ postgresql-15 haproxy
	@rm -rf $@/usr/lib/postgresql/15/lib/bitcode

test-cluster bench-cluster test-cluster-asan test-cluster-tsan: NEED = build client test full cluster
test-cluster: deps ## start PostgreSQL, HAProxy and daemons in a scratch folder, and break them
	@$(MAKE) --no-print-directory -j$(JOBS) run-cluster

# Most of the tests wait for a timeout, so there are more workers than cores.
run-cluster: all $(SERVERS) $(BUILD)/tests/gated_workers.so
	$(PYTEST) -n 4 tests/cluster $(PYTEST_FLAGS)

test-cluster-asan: deps
	+@$(call sanitized,asan,address -fsanitize=undefined) run-cluster PYTEST_FLAGS="-m 'not plain'"

test-cluster-tsan: deps
	+@$(call sanitized,tsan,thread) run-cluster PYTEST_FLAGS="-m 'not plain'"

bench-cluster: deps ## measure PostgreSQL and HAProxy against SQLite, and the time to fail over
	@$(MAKE) --no-print-directory -j$(JOBS) all $(SERVERS)
	MATLUNCH_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests:clients/python $(PYTHON) -B -m cluster.bench
