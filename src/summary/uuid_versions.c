/*
 * uuid_versions.c
 *	  The kind that notes which versions of UUID a column has.
 *
 * Only those of version 7 are in the order of their timestamps.  The state is a
 * uint16 with a bit for each value of the version field.
 */
#include "postgres.h"

#include "summary/kind.h"

#define VERSION_OF(key) ((key).high >> 12 & 0xF)

static bool
versions_choose(const ZmColumn *column, const ZmChoice *choice, uint16 *params)
{
	return column != NULL && column->type.key == ZM_KEY_UUID;
}

static int
versions_width(const ZmField *field)
{
	return field->column->type.key == ZM_KEY_UUID ? (int) sizeof(uint16) : -1;
}

static void
versions_add(const ZmField *field, char *state, const ZmValues *values)
{
	for (int i = 0; i < values->count; i++)
		*(uint16 *) state |= 1 << VERSION_OF(values->keys[i]);
}

static void
versions_merge(const ZmField *field, char *state, const ZmStates *children,
			   const char *old)
{
	for (int i = 0; i < children->count; i++)
		*(uint16 *) state |= *(const uint16 *) zm_state_at(children, i);
}

static void
versions_print(const ZmField *field, const char *state, bool sealed,
			   StringInfo json)
{
	const char *separator = "";

	appendStringInfoString(json, ", \"uuid_versions\": [");
	for (int version = 0; version < 16; version++)
	{
		if (*(const uint16 *) state >> version & 1)
		{
			appendStringInfo(json, "%s%d", separator, version);
			separator = ", ";
		}
	}
	appendStringInfoChar(json, ']');
}

const ZmKind zm_uuid_versions_kind = {
	.id = ZM_KIND_UUID_VERSIONS,
	.name = "UUID versions",
	.align = sizeof(uint16),
	.needs_order = true,
	.choose = versions_choose,
	.width = versions_width,
	.add = versions_add,
	.widen = versions_add,
	.merge = versions_merge,
	.is_exact = zm_always_exact,
	.print = versions_print,
};
