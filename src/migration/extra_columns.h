/*
 * extra_columns.h
 *	  The columns that a migration adds to a zonemap, for the sake of totals.
 */
#ifndef ZM_EXTRA_COLUMNS_H
#define ZM_EXTRA_COLUMNS_H

#include "migration/workload.h"

/* The migration makes no zonemap wider than this, so that its entries are sure to fit. */
#define ZM_MOST_COLUMNS 16

extern char *zm_add_extra_columns(ZmDefinition *zonemap, List *members,
								  const ZmWorkload *workload, int64 room);

#endif /* ZM_EXTRA_COLUMNS_H */
