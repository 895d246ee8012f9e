/*
 * registry.h
 *	  The collation versions that have written to an index.
 */
#ifndef ZM_REGISTRY_H
#define ZM_REGISTRY_H

#include "storage/index.h"

extern int zm_registry_pages(const ZmColumn *columns, int ncolumns);
extern int zm_registry_page_of(const ZmColumn *columns, const ZmColumn *column);
extern void zm_registry_load(ZmIndex *index);
extern void zm_registry_read(const ZmIndex *index, int page,
							 ZmRegistry *registry);
extern void zm_registry_view(const ZmRegistry *registry, const uint8 *identity,
							 const ZmCollation *collation,
							 ZmVersions *versions);
extern void zm_registry_enroll(ZmIndex *index);
extern bool zm_registry_drop(const ZmIndex *index, ZmVersionId id);

#endif /* ZM_REGISTRY_H */
