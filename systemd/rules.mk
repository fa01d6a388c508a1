PREFIX ?= /usr/local
# Any other prefix is a tree of its own, and an install touches nothing outside it.
IS_SYSTEM   = $(filter /usr /usr/local,$(PREFIX:/=))
SYSCONFDIR ?= $(if $(IS_SYSTEM),,$(PREFIX))/etc
LIBDIR     ?= $(PREFIX)/lib
UNITDIR    ?= $(PREFIX)/lib/systemd/system
USERSDIR   ?= $(PREFIX)/lib/sysusers.d
MANDIR     ?= $(PREFIX)/share/man

# Before 1.0, the structs of matlunch.h may change with each minor version.
SONAME   := libmatlunch.so.$(basename $(VERSION))
SHARED   := libmatlunch.so.$(VERSION)
SETTINGS  = $(DESTDIR)$(SYSCONFDIR)/default/matlunchd

# The paths go into a unit and a pkg-config file, neither of which can quote them.
check_paths = for path in '$(PREFIX)' '$(SYSCONFDIR)' '$(LIBDIR)'; do \
                  echo "$$path" | grep -qx '/[[:alnum:]/._+-]*' || { \
                  echo "cannot use '$$path': give an absolute path of letters, digits and /._+-" >&2; \
                  exit 1; }; done
fill = sed -e 's|@PREFIX@|$(PREFIX)|g; s|@SYSCONFDIR@|$(SYSCONFDIR)|g; s|@LIBDIR@|$(LIBDIR)|g' \
           -e 's|@VERSION@|$(VERSION)|g'
install_filled = $(fill) $(1) | install -D -m 644 /dev/stdin "$(DESTDIR)$(2)"
is_live        = $(if $(DESTDIR),,$(IS_SYSTEM))
refresh_linker = $(if $(is_live),ldconfig)

.PHONY: installable install uninstall deb

installable: $(BUILD)/matlunchd $(BUILD)/matlunch $(BUILD)/$(SHARED) $(BUILD)/man/matlunchd.8

# lib/ is compiled with hidden visibility, so only what matlunch.h declares is exported.
$(BUILD)/$(SHARED): $(LIB_OBJECTS)
	@echo "  LD $@"
	@$(LINK) -shared -Wl,-soname,$(SONAME),-z,defs $^ $(call libraries,$(LIB_PACKAGES)) -o $@

$(BUILD)/man/matlunchd.8: $(BUILD)/matlunchd $(BUILD)/matlunch $(wildcard systemd/man/*)
	@echo "  MAN $(@D)"
	@rm -rf $(@D) && mkdir $(@D)
	@systemd/man/write-pages $(BUILD) systemd/man/matlunchd.h2m $(@D)

install: NEED = build client manual
install: deps ## install under PREFIX (/usr/local), staged in DESTDIR if that is set
	@$(check_paths)
	@$(MAKE) --no-print-directory -j$(JOBS) installable
	install -D -t "$(DESTDIR)$(PREFIX)/bin" $(BUILD)/matlunchd $(BUILD)/matlunch
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/include" lib/matlunch.h
	install -D -m 644 -t "$(DESTDIR)$(LIBDIR)" $(BUILD)/$(SHARED)
	ln -sf $(SHARED) "$(DESTDIR)$(LIBDIR)/$(SONAME)"
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libmatlunch.so"
	install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man1" $(BUILD)/man/*.1
	install -D -m 644 -t "$(DESTDIR)$(UNITDIR)" systemd/matlunchd.socket
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/share/matlunch" systemd/haproxy.cfg
	install -D -m 644 systemd/matlunch.sysusers "$(DESTDIR)$(USERSDIR)/matlunch.conf"
	@$(call install_filled,systemd/matlunchd.service.in,$(UNITDIR)/matlunchd.service)
	@$(call install_filled,systemd/matlunch.pc.in,$(LIBDIR)/pkgconfig/matlunch.pc)
	@$(call install_filled,$(BUILD)/man/matlunchd.8,$(MANDIR)/man8/matlunchd.8)
	[ -e "$(SETTINGS)" ] || [ -L "$(SETTINGS)" ] || \
	    install -D -m 600 systemd/matlunchd.default "$(SETTINGS)"
	$(if $(is_live),getent group matlunch >/dev/null || groupadd --system matlunch)
	$(refresh_linker)

uninstall: ## undo make install; stored sessions and edited settings stay
	@$(check_paths)
	rm -f "$(DESTDIR)$(PREFIX)"/bin/matlunch "$(DESTDIR)$(PREFIX)"/bin/matlunchd
	rm -f "$(DESTDIR)$(PREFIX)"/include/matlunch.h "$(DESTDIR)$(LIBDIR)"/pkgconfig/matlunch.pc
	rm -f "$(DESTDIR)$(LIBDIR)"/libmatlunch.so "$(DESTDIR)$(LIBDIR)"/libmatlunch.so.*
	rm -f "$(DESTDIR)$(UNITDIR)"/matlunchd.service "$(DESTDIR)$(UNITDIR)"/matlunchd.socket
	rm -f "$(DESTDIR)$(MANDIR)"/man1/matlunch.1 "$(DESTDIR)$(MANDIR)"/man1/matlunch-*.1
	rm -f "$(DESTDIR)$(MANDIR)"/man8/matlunchd.8
	rm -f "$(DESTDIR)$(PREFIX)"/share/matlunch/haproxy.cfg "$(DESTDIR)$(USERSDIR)"/matlunch.conf
	if cmp -s systemd/matlunchd.default "$(SETTINGS)"; then rm "$(SETTINGS)"; fi
	$(refresh_linker)

# debhelper works beside debian/ and leaves the package one level up, so it gets a copy in build/.
deb: NEED = build client manual deb
deb: deps ## build a Debian package, in build/
	@$(MAKE) --no-print-directory -j$(JOBS) installable
	@rm -rf $(BUILD)/deb $(BUILD)/matlunch_*.deb && mkdir $(BUILD)/deb
	@cp -R systemd/debian $(BUILD)/deb
	@$(fill) -e "s|@DATE@|$$(date -R -r $(BUILD)/matlunchd)|" -i $(BUILD)/deb/debian/changelog
	@cd $(BUILD)/deb && DEB_RULES_REQUIRES_ROOT=no CHECKOUT="$(CURDIR)" BUILT="$(BUILD)" \
	    debian/rules binary
	@echo "Now run: sudo apt install $$(realpath $(BUILD)/matlunch_*.deb)"
