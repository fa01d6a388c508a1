# Chart.js 3, from Debian's libjs-chart.js.
CHART_JS ?= /usr/share/javascript/chart.js

$(BUILD)/obj/daemon/http/assets.o: $(shell find daemon/http/page -type f) $(CHART_JS)/chart.min.js
$(BUILD)/obj/daemon/http/assets.o: COMPILE += -Wa,-Idaemon/http/page,-I$(CHART_JS)
