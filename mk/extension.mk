# The build proper. PGXS supplies the compiler, the server's flags and the installation. The compile and link rules
# are our own, because those of PGXS write beside the sources, where only one PostgreSQL version fits.

EXTENSION := pg_cdc
EXTENSION_VERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" pg_cdc.control)
DATA := $(call files,$(UPDATE_FILES))
DATA_built := $(BUILD)/pg_cdc--$(EXTENSION_VERSION).sql
EXTRA_CLEAN := $(addprefix $(BUILD)/,obj pch lint releases results flags objects unit_tests asan_first.so pg_cdc.* pg_cdc_test.*)
NO_INSTALLCHECK := 1
override with_llvm = no
include $(PGXS)

LIBRARY := $(BUILD)/pg_cdc$(DLSUFFIX)
TEST_MODULE := $(BUILD)/pg_cdc_test$(DLSUFFIX)
UNIT_TESTS := $(BUILD)/unit_tests
PRECOMPILED := $(BUILD)/pch/precompiled.hpp

# Most of a file's time goes to the headers and templates that all share, so each folder is compiled as one file.
UNITY ?= 1
units = $(addsuffix unit.cpp,$(sort $(dir $(1))))
compiled = $(if $(filter 1,$(UNITY)),$(call units,$(1)),$(1))
objects = $(patsubst %.cpp,$(BUILD)/obj/%.o,$(call compiled,$(call files,$(1))))
OBJECTS := $(call objects,$(SOURCE_FILES))
CORE_OBJECTS := $(call objects,$(CORE_FILES))
UNIT_OBJECTS := $(call objects,$(UNIT_FILES))
MODULE_OBJECTS := $(call objects,$(MODULE_FILES))

# A conda environment keeps the compiler that goes with its server beside that server.
COMPILER := $(or $(wildcard $(bindir)/$(CXX)),$(CXX))
CCACHE ?= $(shell command -v ccache)
export CCACHE_SLOPPINESS := pch_defines,time_macros,include_file_mtime,include_file_ctime

OPTIMIZE ?= -O2 -g1
FLAGS := $(filter-out -g -O% -I% -fvisibility%,$(CXXFLAGS) $(CPPFLAGS)) -std=c++20 -fPIC -pipe -iquote . -Isrc -Wall -Wextra
FLAGS += $(OPTIMIZE) $(if $(filter 1,$(WERROR)),-Werror)
# A failed assertion would abort the server, so only the sanitized build has them.
FLAGS += $(if $(filter 1,$(SANITIZE)),,-DBOOST_DISABLE_ASSERTS)
SERVER_INCLUDES := $(patsubst -I%,-isystem %,$(filter -I/%,$(CPPFLAGS))) -idirafter $(includedir)

ifeq ($(PORTNAME),darwin)
LIBRARY_FLAGS := -bundle -bundle_loader $(bindir)/postgres
MODULE_FLAGS := -undefined dynamic_lookup
else
FLAGS += -fno-semantic-interposition
LIBRARY_FLAGS := -shared -Wl,-Bsymbolic-functions
endif

# iconv is part of the C library, except on macOS and where the server comes with its own, as in a conda environment.
ICONV := $(if $(filter darwin,$(PORTNAME))$(wildcard $(libdir)/libiconv.*),-liconv)

# _FORTIFY_SOURCE needs optimization, and hides calls from AddressSanitizer.
ifneq ($(filter -O0,$(OPTIMIZE))$(filter 1,$(SANITIZE)),)
FLAGS += -U_FORTIFY_SOURCE
endif

ifeq ($(SANITIZE),1)
INSTRUMENTS := -fsanitize=address,undefined -fno-sanitize-recover=all
FLAGS += $(INSTRUMENTS) -fno-omit-frame-pointer
# AddressSanitizer can only intercept `throw` if the C++ runtime is there when the process starts.
export SERVER_PRELOAD := $(foreach name,libasan.so libstdc++.so,$(shell $(COMPILER) -print-file-name=$(name)))

# An empty library that starts AddressSanitizer before all others. Started by the first malloc instead, inside the
# newlocale call of a library that the server links, it corrupts a lock of glibc and the server hangs.
all: $(BUILD)/asan_first.so
$(BUILD)/asan_first.so:
	@mkdir -p $(@D)
	@$(COMPILER) -shared -fPIC -fsanitize=address -Wl,-z,initfirst -x c++ /dev/null -o $@
endif

ifeq ($(COVERAGE),1)
INSTRUMENTS += --coverage
FLAGS += --coverage
endif

# Writes standard input to the target, which keeps its time if nothing changed.
update = { mkdir -p $(@D) && cat >$@.$$$$ && if cmp -s $@.$$$$ $@; then rm $@.$$$$; else mv $@.$$$$ $@; fi; }
step = $(if $(filter 1,$(VERBOSE)),,@echo '  $(1)' >&2;)

all: $(LIBRARY)

$(BUILD)/flags: FORCE
	@echo '$(COMPILER) $(FLAGS) $(SERVER_INCLUDES)' | $(update)

$(BUILD)/objects: FORCE
	@echo '$(OBJECTS) $(UNIT_OBJECTS) $(MODULE_OBJECTS)' | $(update)

$(DATA_built): FORCE
	@cat $(call files,$(SCRIPT_FILES)) </dev/null | $(update)

$(PRECOMPILED).gch: mk/precompiled.hpp $(BUILD)/flags
	@mkdir -p $(@D) && cp $< $(PRECOMPILED)
	$(call step,CXX  $<) $(CCACHE) $(COMPILER) $(FLAGS) -x c++-header -c $(PRECOMPILED) -o $@

# src/core and its tests get no path to the server's headers.
$(filter-out $(CORE_OBJECTS),$(OBJECTS)) $(MODULE_OBJECTS): INCLUDES := $(SERVER_INCLUDES)

compile = $(CCACHE) $(COMPILER) $(FLAGS) $(INCLUDES) -fpch-preprocess -include $(PRECOMPILED) -MMD -MP -c $< -o $@

$(BUILD)/obj/%.o: %.cpp $(PRECOMPILED).gch
	@mkdir -p $(@D)
	$(call step,CXX  $<) $(compile)

UNITS := $(addprefix $(BUILD)/obj/,$(call units,$(call files,$(SOURCE_FILES) $(UNIT_FILES) $(MODULE_FILES))))

# The paths are relative, so that checkouts can share a compiler cache.
$(UNITS): $(BUILD)/obj/%/unit.cpp: FORCE
	@printf '#include "%s" // NOLINT\n' $(call files,$*/*.cpp) | $(update)

# GCC takes a file-local class in an included file for a mistake.
$(UNITS:.cpp=.o): $(BUILD)/obj/%/unit.o: $(BUILD)/obj/%/unit.cpp $(PRECOMPILED).gch
	$(call step,CXX  $*/) $(compile) -Wno-unknown-warning-option -Wno-subobject-linkage

$(LIBRARY): $(OBJECTS) $(BUILD)/objects
	$(call step,LINK $@) $(COMPILER) $(LIBRARY_FLAGS) $(INSTRUMENTS) $(OBJECTS) $(LDFLAGS) $(LDFLAGS_SL) $(libpq) $(ICONV) -o $@

# The server binds the test module to the pg_cdc that it has loaded.
$(TEST_MODULE): $(MODULE_OBJECTS) $(BUILD)/objects
	$(call step,LINK $@) $(COMPILER) $(LIBRARY_FLAGS) $(MODULE_FLAGS) $(INSTRUMENTS) $(MODULE_OBJECTS) $(LDFLAGS) -o $@

$(UNIT_TESTS): $(UNIT_OBJECTS) $(CORE_OBJECTS) $(BUILD)/objects
	$(call step,LINK $@) $(COMPILER) $(INSTRUMENTS) $(filter %.o,$^) -lgtest_main -lgtest -pthread -o $@

-include $(OBJECTS:.o=.d) $(UNIT_OBJECTS:.o=.d) $(MODULE_OBJECTS:.o=.d)

install: install-library
install-library: $(LIBRARY)
	$(MKDIR_P) '$(DESTDIR)$(pkglibdir)'
	$(INSTALL_SHLIB) $(LIBRARY) '$(DESTDIR)$(pkglibdir)/'

uninstall: uninstall-library
uninstall-library:
	rm -f '$(DESTDIR)$(pkglibdir)/$(notdir $(LIBRARY))'

installcheck:
	@$(RUN) TESTS='$(TESTS)' scripts/tally scripts/installcheck

# Each source is listed by itself and without the precompiled header, as an editor reads it.
compile_commands.json: FORCE
	@scripts/compile-commands '$(COMPILER) $(FLAGS) $(SERVER_INCLUDES)' | $(update)

# Runs that share a build folder take turns to build in it.
LOCK := mkdir -p $(BUILD) && $(if $(shell command -v flock),flock $(BUILD)/lock)
RUN := PG_CONFIG='$(PG_CONFIG)' BUILD='$(abspath $(BUILD))'
TEST_GOALS = $(if $(filter unit,$(SUITES)),$(UNIT_TESTS)) $(if $(filter-out unit,$(SUITES)),all)
TEST_GOALS += $(if $(filter regress,$(SUITES)),$(TEST_MODULE))

run-tests:
	@$(LOCK) $(MAKE) -s $(TEST_GOALS)
	@$(RUN) JOBS=$(JOBS) TESTS='$(TESTS)' scripts/tally scripts/test-suites $(SUITES)

run-demo run-psql: run-%:
	@$(LOCK) $(MAKE) -s all </dev/null
	@$(RUN) scripts/sandbox scripts/with-server scripts/psql $(if $(filter demo,$*),--quiet --file=demo/demo.sql)

run-torture:
	@$(LOCK) $(MAKE) -s all
	@$(RUN) scripts/sandbox scripts/torture '$(TRANSACTIONS)' '$(KILLS)' '$(SEED)'

run-bench:
	@$(LOCK) $(MAKE) -s all
	@$(RUN) SERVER_SETTINGS="$$(cat bench/server.conf)" scripts/sandbox scripts/with-server perl bench/run.pl

# The folder that test-versions builds that version in.
UPGRADE_BUILD := $(abspath $(if $(filter file,$(origin BUILD)),build,$(BUILD))/pg$(UPGRADE_TO))

run-upgrade:
	@$(LOCK) $(MAKE) -s all
	@new=$$(scripts/provide-version $(UPGRADE_TO)) && $(MAKE) -s all PG_CONFIG="$$new" BUILD='$(UPGRADE_BUILD)' && \
	    $(RUN) scripts/tally scripts/sandbox scripts/test-upgrade "$$new" '$(UPGRADE_BUILD)'

# In the sandbox, the PATH would lead to the staged pg_config.
run-update:
	@$(LOCK) $(MAKE) -s all
	@$(RUN) PG_CONFIG="$$(command -v '$(PG_CONFIG)')" JOBS=$(JOBS) \
	    scripts/tally scripts/sandbox scripts/test-update '$(UPDATE_FROM)' $(TESTS)

run-deb:
	@$(LOCK) $(MAKE) -s all
	+@PG_CONFIG='$(PG_CONFIG)' scripts/make-deb build

run-install:
	@$(if $(filter deb,$(WAYS)),$(LOCK) $(MAKE) -s all)
	+@PG_CONFIG='$(PG_CONFIG)' JOBS=$(JOBS) OPTIMIZE='$(OPTIMIZE)' scripts/tally scripts/test-install $(WAYS)

run-coverage:
	@$(LOCK) $(MAKE) -s $(TEST_GOALS)
	@$(RUN) JOBS=$(JOBS) TESTS='$(TESTS)' scripts/coverage scripts/tally scripts/test-suites $(SUITES)

run-lint: $(UNITS)
	@$(RUN) JOBS=$(JOBS) scripts/tally scripts/lint $(UNITS)

.PHONY: FORCE install-library uninstall-library run-tests run-torture run-upgrade run-bench run-demo run-psql run-lint
.PHONY: run-update run-deb run-install run-coverage installcheck
