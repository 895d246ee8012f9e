/*
 * am.h
 *	  The access method's callbacks that are not maintenance or costing.
 */
#ifndef ZM_AM_H
#define ZM_AM_H

#include "access/amapi.h"

#include "maintain/maintain.h"

/* handler.c */
extern bool zm_is_zonemap(Relation rel);

/* options.c */
extern void zm_options_register(void);
extern bytea *zm_options(Datum reloptions, bool validate);
extern ZmBuildOptions zm_build_options(Relation rel);

/* validate.c */
extern bool zm_validate(Oid opclass);

/* bitmap.c */
extern IndexScanDesc zm_begin_scan(Relation rel, int nkeys, int norderbys);
extern void zm_rescan(IndexScanDesc scan, ScanKey keys, int nkeys,
					  ScanKey orderbys, int norderbys);
extern int64 zm_get_bitmap(IndexScanDesc scan, TIDBitmap *bitmap);
extern void zm_end_scan(IndexScanDesc scan);

#endif /* ZM_AM_H */
