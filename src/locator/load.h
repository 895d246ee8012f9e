/*
 * load.h
 *	  Fills an empty locator from runs that come in order.
 */
#ifndef ZM_LOAD_H
#define ZM_LOAD_H

#include "locator/leaf.h"

typedef struct ZmLoader ZmLoader;

extern void zm_empty_locator_pages(Page anchor, Page root);
extern ZmLoader *zm_loader_begin(const ZmIndex *index);
extern void zm_loader_add(ZmLoader *loader, ZmRun run);
extern void zm_loader_end(ZmLoader *loader);

#endif /* ZM_LOAD_H */
