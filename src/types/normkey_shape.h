/*
 * normkey_shape.h
 *	  Finds where a column ends in a normalized key, without knowing its value.
 */
#ifndef ZM_NORMKEY_SHAPE_H
#define ZM_NORMKEY_SHAPE_H

#include "types/normkey.h"

typedef enum ZmShapeType
{
	ZM_SHAPE_UNKNOWN,
	ZM_SHAPE_FIXED,
	ZM_SHAPE_STRING,
	ZM_SHAPE_NUMERIC,
} ZmShapeType;

typedef struct ZmShape
{
	ZmShapeType type;
	ZmNormKey sample; /* of zero, or of the empty string */
} ZmShape;

extern ZmShape zm_shape_of(const ZmColumn *column);
extern int zm_column_end(const ZmShape *shape, const uint8 *key, int len,
						 int start);

#endif /* ZM_NORMKEY_SHAPE_H */
