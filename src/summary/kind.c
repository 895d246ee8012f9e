/*
 * kind.c
 *	  The table of kinds, and what they have in common.
 */
#include "postgres.h"

#include "utils/json.h"

#include "summary/kind.h"

/* A column's fields are laid out, and asked for verdicts, in this order. */
const ZmKind *const zm_kinds[] = {
	&zm_rows_kind,
	&zm_nulls_kind,
	&zm_key_bounds_kind,
	&zm_value_bounds_kind,
	&zm_collated_bounds_kind,
	&zm_characters_kind,
	&zm_gaps_kind,
	&zm_sums_kind,
	&zm_uuid_versions_kind,
	&zm_bloom_kind,
};

const int zm_nkinds = lengthof(zm_kinds);

/* NULL for a kind that a later release added. */
const ZmKind *
zm_kind_by_id(int id)
{
	for (int i = 0; i < zm_nkinds; i++)
	{
		if ((int) zm_kinds[i]->id == id)
			return zm_kinds[i];
	}
	return NULL;
}

bool
zm_always_exact(const ZmField *field, const char *state)
{
	return true;
}

void
zm_print_member(StringInfo json, const char *name, const char *text)
{
	appendStringInfo(json, ", \"%s\": ", name);
	if (text != NULL)
		escape_json(json, text);
	else
		appendStringInfoString(json, "null");
}

/* Whoever reads the page has an error context that names index and block. */
void
zm_summary_damaged(const char *what)
{
	ereport(ERROR,
			(errcode(ERRCODE_INDEX_CORRUPTED),
			 errmsg("zonemap index contains a damaged summary"),
			 errdetail_internal("%s", what), errhint("Please REINDEX it.")));
}
