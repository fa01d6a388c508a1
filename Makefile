# `make` builds into build/ and installs nothing. `make help` lists the other targets.

BUILD  ?= build
PYTHON ?= /usr/bin/python3
CFLAGS ?= -O2 -g -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2
JOBS   ?= $(shell nproc)

VERSION := $(shell sed -n 's/^\#define MATLUNCH_VERSION "\(.*\)"/\1/p' lib/matlunch.h)

# pkg-config runs when a recipe needs it, so that `make deps` works on a bare machine. A library
# that it does not know is named with -l.
LIB_PACKAGES      = lapacke openblas
PROTOCOL_PACKAGES = $(LIB_PACKAGES) jansson libxxhash
DAEMON_PACKAGES   = $(PROTOCOL_PACKAGES) libuv sqlite3 libpq libsodium libmicrohttpd libsystemd \
                    -lunistring
includes = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(filter-out -l%,$(1))))
libraries = $(shell pkg-config --libs $(filter-out -l%,$(1))) $(filter -l%,$(1)) -lm -pthread

# Recursive on first use, simple afterwards.
PACKAGE_CFLAGS = $(eval PACKAGE_CFLAGS := $(call includes,$(DAEMON_PACKAGES)))$(PACKAGE_CFLAGS)
LANGUAGE = -std=c11 -D_GNU_SOURCE -I. -fopenmp-simd $(PACKAGE_CFLAGS)
WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wformat=2 \
           $(if $(CI),-Werror)
COMPILE  = $(CC) $(LANGUAGE) $(WARNINGS) -fPIC -fvisibility=hidden -fno-math-errno \
           -fstack-protector-strong $(CPPFLAGS) $(CFLAGS)
LINK     = $(CC) $(CFLAGS) -Wl,-z,relro,-z,now $(LDFLAGS)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(1)/*.c $(1)/*/*.c $(1)/*/*/*.c))
LIB_OBJECTS      := $(call objects,lib)
PROTOCOL_OBJECTS := $(call objects,protocol)
DAEMON_OBJECTS   := $(call objects,daemon)

.PHONY: all clean help deps
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/matlunchd $(BUILD)/libmatlunch.a ## build the daemon, the library and the clients

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	@echo "  CC $<"
	@$(COMPILE) -MMD -MP -c $< -o $@

$(BUILD)/libmatlunch.a: $(LIB_OBJECTS)
	@echo "  AR $@"
	@rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/matlunchd: $(DAEMON_OBJECTS) $(PROTOCOL_OBJECTS) $(BUILD)/libmatlunch.a
	@echo "  LD $@"
	@$(LINK) $^ $(call libraries,$(DAEMON_PACKAGES)) -o $@

# Each name in NEED is a list of Debian packages in .ci/packages/.
NEED ?= build
deps: ## install the Debian packages that are missing (NEED="build test" for more than the build)
	@.ci/install-packages $(NEED)

clean: ## remove build/
	rm -rf $(BUILD)

help: ## this list
	@sed -n 's/^\([a-z-]*\):.* ## \(.*\)/  make \1|\2/p' $(MAKEFILE_LIST) | \
	    awk -F '|' '{ printf "%-24s %s\n", $$1, $$2 }'

# Every folder brings its own targets.
include $(wildcard */rules.mk */*/rules.mk) .ci/rules.mk
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
