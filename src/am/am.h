/*
 * am.h
 *	  The access method's callbacks that are not maintenance or costing.
 */
#ifndef ZM_AM_H
#define ZM_AM_H

#include "access/amapi.h"
#include "nodes/pathnodes.h"

#include "condition/condition.h"
#include "maintain/maintain.h"

/* handler.c */
extern bool zm_is_zonemap(Relation rel);
extern bool zm_has_our_method(Relation rel);

/* options.c */
extern void zm_options_register(void);
extern bytea *zm_options(Datum reloptions, bool validate);
extern bytea *zm_unique_options(Datum reloptions, bool validate);
extern ZmBuildOptions zm_build_options(Relation rel);

/* ordering.c */
extern void zm_ordering_register(void);
extern bool zm_admits_ordering(void);
extern void zm_hide_ordering(const RelOptInfo *rel);

/* validate.c */
extern bool zm_validate(Oid opclass);

/* refusal.c */
extern void zm_refusal_register(void);
extern bool zm_property(Oid index, int attno, IndexAMProperty property,
						const char *name, bool *result, bool *isnull);
extern char *zm_borrowed_class(Relation rel);
extern void zm_check_key_columns(Relation rel);

/* tuples.c */
extern void zm_restart_tuples(IndexScanDesc scan, ScanKey keys, int nkeys,
							  ScanKey orderbys, int norderbys);
extern bool zm_get_tuple(IndexScanDesc scan, ScanDirection direction);
extern void zm_end_tuples(IndexScanDesc scan);

/* bitmap.c */
extern ZmCond *zm_cond_of_scan(const ZmIndex *index, IndexScanDesc scan);
extern IndexScanDesc zm_begin_scan(Relation rel, int nkeys, int norderbys);
extern void zm_rescan(IndexScanDesc scan, ScanKey keys, int nkeys,
					  ScanKey orderbys, int norderbys);
extern int64 zm_get_bitmap(IndexScanDesc scan, TIDBitmap *bitmap);
extern void zm_end_scan(IndexScanDesc scan);

#endif /* ZM_AM_H */
