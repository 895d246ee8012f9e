/*
 * workload.h
 *	  What pg_stat_statements knows of the queries on a table.
 */
#ifndef ZM_WORKLOAD_H
#define ZM_WORKLOAD_H

#include "advice/losses.h"

typedef struct ZmWorkload
{
	Oid table;
	List *queries;	  /* private */
	bool is_complete; /* it has enough to tell what is never asked */
} ZmWorkload;

extern ZmWorkload zm_read_workload(Relation table);
extern double zm_time_reading(const ZmWorkload *workload, const char *column);
extern bool zm_may_have_victims(const ZmWorkload *workload,
								const ZmDefinition *btree, const ZmLoss *loss);

#endif /* ZM_WORKLOAD_H */
