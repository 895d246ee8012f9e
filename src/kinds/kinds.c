/*
 * kinds.c
 *	  The table of kinds.
 *
 * A column can have any of zonemap's own kinds, and one more that its operator class
 * brings as support function 4.
 */
#include "postgres.h"

#include "kinds/built_in.h"
#include "kinds/containment/extents.h"
#include "kinds/kinds.h"

/* A column's fields are laid out, and asked for verdicts, in this order. */
static const ZmKind *const built_in_kinds[] = {
	&zm_rows_kind,
	&zm_nulls_kind,
	&zm_key_bounds_kind,
	&zm_value_bounds_kind,
	&zm_collated_bounds_kind,
	&zm_characters_kind,
	&zm_intervals_kind,
	&zm_sums_kind,
	&zm_uuid_versions_kind,
	&zm_bloom_kind,
	&zm_ranges_kind.kind,
	&zm_networks_kind.kind,
	&zm_boxes_kind.kind,
};

/* The kinds that a column could have, in order.  The row count has no column. */
List *
zm_candidate_kinds(const ZmColumn *column)
{
	List *kinds = NIL;

	for (int i = 0; i < (int) lengthof(built_in_kinds); i++)
		kinds = lappend(kinds, unconstify(ZmKind *, built_in_kinds[i]));
	if (column == NULL || column->class_kind == NULL ||
		list_member_ptr(kinds, column->class_kind))
		return kinds;

	if (column->class_kind->id < ZM_FIRST_FOREIGN_KIND ||
		column->class_kind->id > PG_UINT16_MAX)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				 errmsg("kind of summary \"%s\" has invalid id %d",
						column->class_kind->name, column->class_kind->id),
				 errhint("An operator class must use an id from %d to %d.",
						 ZM_FIRST_FOREIGN_KIND, PG_UINT16_MAX)));
	return lappend(kinds, unconstify(ZmKind *, column->class_kind));
}

/* The kind of a stored field, or NULL for one that a later release added. */
const ZmKind *
zm_kind_by_id(const ZmColumn *column, int id)
{
	List *kinds = zm_candidate_kinds(column);
	const ZmKind *found = NULL;
	ListCell *cell;

	foreach(cell, kinds)
	{
		if (((const ZmKind *) lfirst(cell))->id == id)
			found = lfirst(cell);
	}
	list_free(kinds);
	return found;
}
