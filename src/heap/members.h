/*
 * members.h
 *	  The partitions or chunks that hold a table's rows, and their indexes.
 */
#ifndef ZM_MEMBERS_H
#define ZM_MEMBERS_H

#include "nodes/pg_list.h"
#include "storage/lockdefs.h"
#include "utils/relcache.h"

extern List *zm_member_tables(Relation table, LOCKMODE mode);
extern Oid zm_member_index(Relation table, Relation index, Oid member);

#endif /* ZM_MEMBERS_H */
