# `make && make install` builds and installs the extension. CONTRIBUTING.md describes the other targets.

PG_CONFIG ?= pg_config
PGXS := $(wildcard $(shell $(PG_CONFIG) --pgxs 2>/dev/null))
PG_MAJOR := $(shell $(PG_CONFIG) --version 2>/dev/null | sed 's/^[^0-9]*\([0-9]*\).*/\1/')
BUILD ?= build/pg$(PG_MAJOR)$(if $(filter 1,$(SANITIZE)),-sanitize)
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
VERSIONS ?= 16 17 18
UPGRADE_TO ?= 18
# The commit of release 0.1.0.
UPDATE_FROM ?= df23fd2
TRANSACTIONS ?= 1000000
KILLS ?= 50
FUZZ_SECONDS ?= 60
WAYS ?= clone cmake archive deb

.DEFAULT_GOAL := all
MAKEFLAGS += --no-print-directory

# Compile in parallel, unless the order of several goals may matter.
ifeq ($(MAKELEVEL)$(word 2,$(MAKECMDGOALS)),0)
MAKEFLAGS += -j$(JOBS)
endif

include mk/files.mk
files = $(sort $(wildcard $(1)))

ifneq ($(PGXS),)
include mk/extension.mk
else
all install installcheck compile_commands.json:
	@echo "PGXS was not found through '$(PG_CONFIG)'. Run scripts/install-packages build, or set PG_CONFIG." >&2
	@false
clean:
	rm -rf build
endif

# These targets may have to install PostgreSQL first, so each hands over to a new make, which then finds PGXS.
SUITES := unit regress isolation tap docs

test:
	@scripts/install-packages build server unit tap repack partman django
	@$(MAKE) run-tests SUITES='$(SUITES)' TESTS=

$(addprefix test-,$(SUITES)): test-%:
	@scripts/install-packages build server $(filter unit tap,$*) $(if $(filter tap,$*),repack partman django)
	@$(MAKE) run-tests SUITES=$*

test-slow-paths:
	@scripts/install-packages build server
	@FAST_PATHS=off $(MAKE) run-tests SUITES='$(filter regress isolation,$(SUITES))'

coverage:
	@scripts/install-packages build server coverage $(filter unit tap,$(SUITES)) $(if $(filter tap,$(SUITES)),repack)
	@$(MAKE) run-coverage SUITES='$(SUITES)' COVERAGE=1 OPTIMIZE=-O0 CCACHE= BUILD='$(BUILD)-coverage'

demo psql:
	@scripts/install-packages build server
	@$(MAKE) run-$@

torture:
	@scripts/install-packages build server tap repack
	@$(MAKE) run-torture

bench:
	@scripts/install-packages build server bench
	@$(MAKE) run-bench

test-versions:
	+@scripts/tally scripts/test-versions $(VERSIONS)

test-mondrian:
	@scripts/install-packages build server tap mondrian
	@TAP_FOLDER=test/mondrian $(MAKE) run-tests SUITES=tap TESTS=same_cells

test-citus:
	@scripts/install-packages build server tap
	@SINK_TARGET=citus $(MAKE) run-tests SUITES=tap TESTS='047_citus 090_sink_rows 093_sink_writers 094_sink_cluster 096_sink_lost_rows'

test-upgrade:
	@scripts/install-packages build server
	@$(MAKE) run-upgrade

test-update:
	@scripts/install-packages build server tap
	@$(MAKE) run-update

test-assert:
	@scripts/install-packages build server unit tap repack
	@config=$$(PG_CONFIG='$(PG_CONFIG)' JOBS=$(JOBS) scripts/provide-assert) && \
	    $(MAKE) run-tests SUITES='$(SUITES)' PG_CONFIG="$$config" BUILD='$(BUILD)-assert'

test-install:
	@scripts/install-packages build server $(filter cmake deb,$(WAYS))
	@$(MAKE) run-install

dist:
	@scripts/make-dist build

deb:
	@scripts/install-packages build deb
	@$(MAKE) run-deb

fuzz:
	@scripts/install-packages build fuzz
	@BUILD='$(BUILD)' scripts/fuzz $(FUZZ_SECONDS)

format:
	clang-format -i $(call files,$(SOURCE_FILES) $(HEADER_FILES) $(UNIT_FILES) $(MODULE_FILES) $(FUZZ_FILES))

lint:
	@scripts/install-packages build unit tap lint
	@$(MAKE) run-lint

.PHONY: all install clean test $(addprefix test-,$(SUITES)) test-versions test-upgrade torture bench demo psql format lint
.PHONY: test-update test-assert test-install dist deb fuzz test-mondrian test-citus test-slow-paths coverage
