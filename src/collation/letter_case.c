/*
 * letter_case.c
 *	  Which letters a collation turns to lower case in this process.
 *
 * A type such as citext compares what lower() makes of its values, and a new release of Unicode
 * can give a lower case to a character that had none.  Most upgrades of a library change nothing
 * of the kind.  So we do not go by versions, but hash what lower() makes of every character.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "nodes/pg_list.h"
#include "utils/formatting.h"
#include "utils/memutils.h"

#include "collation/letter_case.h"
#include "collation/locale_compat.h"

/* The first two planes, less the areas for ideographs, syllables, cuneiform, hieroglyphs, emoji and private use. */
static const pg_wchar may_have_case[][2] = {{1, 0x33FF},
											{0xA000, 0xABFF},
											{0xF900, 0x11FFF},
											{0x16000, 0x16FFF},
											{0x1D000, 0x1EFFF}};

typedef struct Signed
{
	Oid collid;
	pg_locale_t locale;
	uint32 signature;
} Signed;

static List *signed_collations = NIL;

/* Have only the ASCII letters a case, under every library version? */
bool
zm_case_is_ascii(Oid collid)
{
	return zm_locale_has_ascii_case(collid);
}

/* Can we list the characters of the database's encoding? */
bool
zm_case_can_be_signed(void)
{
	return GetDatabaseEncoding() == PG_UTF8 ||
		   pg_database_encoding_max_length() == 1;
}

static void
list_characters(StringInfo all)
{
	if (GetDatabaseEncoding() != PG_UTF8)
	{
		for (int c = 1; c <= PG_UINT8_MAX; c++)
			appendStringInfoChar(all, (char) c);
		return;
	}
	for (int i = 0; i < (int) lengthof(may_have_case); i++)
	{
		const pg_wchar *range = may_have_case[i];

		enlargeStringInfo(all, MAX_MULTIBYTE_CHAR_LEN *
								   (int) (range[1] - range[0] + 1));
		for (pg_wchar c = range[0]; c <= range[1]; c++)
			all->len += pg_utf_mblen(
				unicode_to_utf8(c, (unsigned char *) all->data + all->len));
	}
	all->data[all->len] = '\0';
}

/* A number that changes if any character's lower case does.  It is stored. */
uint32
zm_case_signature(Oid collid)
{
	Signed fresh = {collid, pg_newlocale_from_collation(collid)};
	StringInfoData all;
	MemoryContext old;
	ListCell *cell;
	char *lower;

	Assert(zm_case_can_be_signed());
	foreach(cell, signed_collations)
	{
		const Signed *known = lfirst(cell);

		if (known->collid == collid && known->locale == fresh.locale)
			return known->signature;
	}

	initStringInfo(&all);
	list_characters(&all);
	lower = str_tolower(all.data, all.len, collid);
	fresh.signature =
		hash_bytes((const unsigned char *) lower, (int) strlen(lower));
	pfree(lower);
	pfree(all.data);

	old = MemoryContextSwitchTo(TopMemoryContext);
	signed_collations =
		lappend(signed_collations,
				memcpy(palloc(sizeof(Signed)), &fresh, sizeof(Signed)));
	MemoryContextSwitchTo(old);
	return fresh.signature;
}
