/*
 * check.h
 *	  Checks the locator's tree, for zonemap_verify.
 */
#ifndef ZM_CHECK_H
#define ZM_CHECK_H

#include "locator/leaf.h"

extern void zm_locator_check(const ZmIndex *index);
extern void zm_locator_check_row(const ZmIndex *index, const ZmNormKey *key,
								 BlockNumber block, OffsetNumber root);

#endif /* ZM_CHECK_H */
