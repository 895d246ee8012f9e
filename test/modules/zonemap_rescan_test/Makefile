# Stands in for an extension whose node does not say which parameters have changed.

MODULES = zonemap_rescan_test
PGFILEDESC = "zonemap_rescan_test - rescans a child without saying what has changed"

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)
