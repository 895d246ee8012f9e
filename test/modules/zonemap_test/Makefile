# What the TAP tests cannot do from SQL.

EXTENSION = zonemap_test
MODULES = zonemap_test
PGFILEDESC = "zonemap_test - support for the tests of zonemap"
DATA = zonemap_test--1.0.sql

PG_CPPFLAGS += -I../../../src $(ICU_CFLAGS)

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)
