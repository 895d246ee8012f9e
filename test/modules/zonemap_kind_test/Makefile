# A kind of summary that an operator class brings.

EXTENSION = zonemap_kind_test
MODULES = zonemap_kind_test
PGFILEDESC = "zonemap_kind_test - a kind of summary from outside zonemap"
DATA = zonemap_kind_test--1.0.sql

PG_CPPFLAGS += -I../../../src $(ICU_CFLAGS)

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)
