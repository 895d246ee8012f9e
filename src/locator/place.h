/*
 * place.h
 *	  Puts a new row's key in the locator.
 */
#ifndef ZM_PLACE_H
#define ZM_PLACE_H

#include "storage/itemptr.h"

#include "locator/find.h"

extern bool zm_locator_insert(ZmIndex *index, Relation heap,
							  const ZmNormKey *key, ItemPointer tid,
							  ZmKeyPages *others);

#endif /* ZM_PLACE_H */
