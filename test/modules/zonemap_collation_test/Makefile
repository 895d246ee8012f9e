# SQL access to src/collation, for the tests.  The sources are compiled into
# this module, so it needs no index and works without the extension.

EXTENSION = zonemap_collation_test
MODULE_big = zonemap_collation_test
PGFILEDESC = "zonemap_collation_test - test access to the collation layer"
DATA = zonemap_collation_test--1.0.sql

SRC = ../../../src
vpath %.c $(SRC)/collation
OBJS = zonemap_collation_test.o \
	$(patsubst %.c,%.o,$(notdir $(sort $(wildcard $(SRC)/collation/*.c))))

PG_CPPFLAGS += -I$(SRC) $(ICU_CFLAGS)
SHLIB_LINK += $(ICU_LIBS)

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)
