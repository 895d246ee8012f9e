EXTENSION = zonemap
MODULE_big = zonemap
PGFILEDESC = "zonemap - index of summaries over ranges of heap pages"

OBJS = $(patsubst %.c,%.o,$(sort $(wildcard src/*.c src/*/*.c src/*/*/*.c)))
DATA = $(wildcard sql/zonemap--*.sql)

PG_CPPFLAGS += -Isrc $(ICU_CFLAGS)
SHLIB_LINK += $(ICU_LIBS)

# "setup" creates the extension and the helpers that the other tests share.
# A test named *_18 needs PostgreSQL 18, and one named *_icu a server with ICU.
UNMET = $(if $(filter 15 16 17,$(MAJORVERSION)),%_18) $(if $(filter yes,$(with_icu)),,%_icu)
REGRESS = setup $(filter-out setup zonemap--% $(UNMET),$(sort $(basename $(notdir $(wildcard sql/*.sql)))))
REGRESS_OPTS = --encoding=UTF8 --no-locale

# "helpers" does the same for the isolation tests.
ISOLATION = helpers $(filter-out helpers $(UNMET),$(sort $(basename $(notdir $(wildcard test/specs/*.spec)))))
ISOLATION_OPTS = --inputdir=test --load-extension=zonemap

# "make installcheck TAP_TESTS=1" runs these too, after "make install-test-modules".
PROVE_TESTS = test/t/*.pl

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

# The loops over a batch's rows are written to be vectorized.
src/batch/%.o src/stripe/%.o src/search/stripes.o: CFLAGS += $(CFLAGS_VECTORIZE)

# Debian ships PGXS with the client, and the headers apart.
ifeq ($(wildcard $(includedir_server)/postgres.h)$(filter dist clean,$(MAKECMDGOALS)),)
$(error the server's headers are not in $(includedir_server): install them (on Debian, postgresql-server-dev-$(MAJORVERSION)), or set PG_CONFIG)
endif

# Says that a server is not supported before any file can fail less plainly.
.PHONY: check-server
$(OBJS) $(OBJS:.o=.bc): | check-server
check-server:
	@$(CC) $(CPPFLAGS) -E -include postgres.h src/compat.h >/dev/null

PG_PROVE_FLAGS += -I test/lib

.PHONY: install-test-modules
install-test-modules:
	for module in test/modules/*/; do $(MAKE) -C $$module install || exit; done

# The archive for PGXN, of what is committed.
EXTVERSION = $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(srcdir)/zonemap.control)

.PHONY: dist
dist:
	git archive --format=zip --prefix=zonemap-$(EXTVERSION)/ --output=zonemap-$(EXTVERSION).zip HEAD
