/*
 * kinds.h
 *	  All that the other layers may know of this directory.
 */
#ifndef ZM_KINDS_H
#define ZM_KINDS_H

#include "entry/layout.h"

/* kinds.c */
extern const ZmKind *zm_kind_by_id(const ZmColumn *column, int id);

/* choose_fields.c */
extern void zm_choose_layouts(ZmLayout *layouts, ZmColumn *columns,
							  const ZmChoice *choices, int ncolumns,
							  bool has_stripes);

#endif /* ZM_KINDS_H */
