# Stands in for an extension that keeps some of a table's rows outside its heap.

MODULES = zonemap_storage_test
PGFILEDESC = "zonemap_storage_test - keeps rows outside a table's heap"

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)
