/*
 * access.h
 *	  Opens an index for a SQL function, with the locks and checks that needs.
 */
#ifndef ZM_ACCESS_H
#define ZM_ACCESS_H

#include "storage/index.h"

typedef enum ZmPurpose
{
	ZM_TO_INSPECT,	/* show what the index holds */
	ZM_TO_MAINTAIN, /* be the one sealer */
} ZmPurpose;

/* While this is open, we run as the owner of the table, under restrictions. */
typedef struct ZmAccess
{
	Relation heap;
	ZmIndex *index;
	Oid saved_user;
	int saved_context;
	int saved_settings;
} ZmAccess;

extern const char *zm_existing_relation_name(Oid oid);
extern ZmAccess zm_access_open(Oid index_oid, ZmPurpose purpose);
extern void zm_access_close(ZmAccess *access);
extern void zm_check_may_read(Oid user, Relation heap,
							  const Bitmapset *columns);

#endif /* ZM_ACCESS_H */
