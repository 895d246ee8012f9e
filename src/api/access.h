/*
 * access.h
 *	  Opens an index or a table for a SQL function, with the locks and checks that needs.
 */
#ifndef ZM_ACCESS_H
#define ZM_ACCESS_H

#include "maintain/role.h"
#include "storage/index.h"

typedef enum ZmPurpose
{
	ZM_TO_INSPECT,	/* show what the index holds */
	ZM_TO_DESCRIBE, /* the same, as a statement about all the table's rows */
	ZM_TO_MAINTAIN, /* be the one sealer */
} ZmPurpose;

/* While this is open, we run under the restrictions of maintain/role.c. */
typedef struct ZmAccess
{
	Relation heap;
	ZmIndex *index;
	ZmCaller caller;
} ZmAccess;

extern const char *zm_existing_relation_name(Oid oid);
extern ZmCaller zm_become_examiner(Relation table);
extern void zm_check_reachable(Relation table);
extern void zm_refuse_distributed(Relation table);
extern void zm_check_may_read(Relation heap, const Bitmapset *columns);
extern List *zm_local_members(Relation table);
extern Relation zm_access_table(Oid oid, bool reads_rows, List **members);
extern List *zm_access_members(Oid index_oid, ZmPurpose purpose);
extern ZmAccess zm_access_member(Oid index_oid, ZmPurpose purpose);
extern ZmAccess zm_access_open(Oid index_oid, ZmPurpose purpose);
extern void zm_access_close(ZmAccess *access);

#endif /* ZM_ACCESS_H */
