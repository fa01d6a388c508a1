all: $(BUILD)/examples/embed

# Built as a user's program is: it sees the public header and links the archive.
$(BUILD)/examples/embed: clients/examples/embed.c lib/matlunch.h $(BUILD)/libmatlunch.a
	@mkdir -p $(@D)
	@echo "  LD $@"
	@$(LINK) -std=c11 $(WARNINGS) $(CPPFLAGS) -Ilib $< $(BUILD)/libmatlunch.a \
	    $(call libraries,$(LIB_PACKAGES)) -o $@
