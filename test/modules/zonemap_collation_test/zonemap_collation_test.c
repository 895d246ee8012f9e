/*
 * zonemap_collation_test.c
 *	  SQL wrappers for the functions of src/collation.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "mb/pg_wchar.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/varlena.h"

#include "collation/characters.h"
#include "collation/cut.h"
#include "collation/digest.h"
#include "collation/identity.h"
#include "compat.h"

PG_MODULE_MAGIC;

PG_FUNCTION_INFO_V1(zmt_describe_collation);
PG_FUNCTION_INFO_V1(zmt_characters);
PG_FUNCTION_INFO_V1(zmt_set_name);
PG_FUNCTION_INFO_V1(zmt_digests);
PG_FUNCTION_INFO_V1(zmt_digests_agree);
PG_FUNCTION_INFO_V1(zmt_sets_cover);
PG_FUNCTION_INFO_V1(zmt_compare);
PG_FUNCTION_INFO_V1(zmt_ordering);
PG_FUNCTION_INFO_V1(zmt_cut);

#define MAX_COLUMNS 7

/* Follows the buffer given to zm_collation_cut(). */
#define GUARD_BYTE 0x7E

typedef struct Strings
{
	Oid collid;
	Datum *texts;
} Strings;

static Datum
make_bytea(const void *bytes, int len)
{
	return PointerGetDatum(cstring_to_text_with_len(bytes, len));
}

static Datum
make_row(FunctionCallInfo fcinfo, Datum *values)
{
	bool nulls[MAX_COLUMNS] = {0};
	TupleDesc desc;

	get_call_result_type(fcinfo, NULL, &desc);
	return HeapTupleGetDatum(
		heap_form_tuple(BlessTupleDesc(desc), values, nulls));
}

Datum
zmt_describe_collation(PG_FUNCTION_ARGS)
{
	Oid collid = PG_GETARG_OID(0);
	const ZmCollation *collation = zm_collation_lookup(collid);
	Datum values[] = {
		CharGetDatum(collation->provider),
		BoolGetDatum(collation->deterministic),
		BoolGetDatum(zm_collation_is_memcmp(collid)),
		BoolGetDatum(collation->transitive),
		UInt32GetDatum(collation->intransitive_classes),
		CStringGetTextDatum(collation->library),
		make_bytea(collation->identity, ZM_IDENTITY_BYTES),
	};

	if (collation != zm_collation_lookup(collid) ||
		collation->deterministic != zm_collation_is_deterministic(collid))
		ereport(ERROR, (errcode(ERRCODE_ASSERT_FAILURE),
						errmsg("lookups of collation %u disagree", collid)));
	return make_row(fcinfo, values);
}

Datum
zmt_characters(PG_FUNCTION_ARGS)
{
	text *value = PG_GETARG_TEXT_PP(0);
	ZmCharacters characters;
	Datum values[3];

	if (!zm_characters_of(VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value),
						  &characters))
		PG_RETURN_NULL();
	values[0] = Int64GetDatum(characters.min);
	values[1] = Int64GetDatum(characters.max);
	values[2] = UInt32GetDatum(characters.classes);
	return make_row(fcinfo, values);
}

Datum
zmt_set_name(PG_FUNCTION_ARGS)
{
	uint32 set = PG_GETARG_UINT32(0);

	if (set >= ZM_DIGEST_SETS)
		PG_RETURN_NULL();
	return CStringGetTextDatum(zm_digest_sets[set].name);
}

Datum
zmt_digests(PG_FUNCTION_ARGS)
{
	return make_bytea(
		zm_collation_digests(zm_collation_lookup(PG_GETARG_OID(0))),
		sizeof(ZmDigests));
}

static ZmDigests
read_digests(const bytea *bytes)
{
	ZmDigests digests;

	if (VARSIZE_ANY_EXHDR(bytes) != sizeof(ZmDigests))
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("digests have the wrong size")));
	memcpy(&digests, VARDATA_ANY(bytes), sizeof(ZmDigests));
	return digests;
}

Datum
zmt_digests_agree(PG_FUNCTION_ARGS)
{
	ZmDigests a = read_digests(PG_GETARG_BYTEA_PP(0));
	ZmDigests b = read_digests(PG_GETARG_BYTEA_PP(1));

	PG_RETURN_UINT32(zm_digests_agree(&a, &b));
}

Datum
zmt_sets_cover(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(zm_sets_cover(PG_GETARG_UINT32(0), PG_GETARG_UINT32(1)));
}

static int
compare_texts(Oid collid, Datum a, Datum b)
{
	int order = DatumGetInt32(DirectFunctionCall2Coll(bttextcmp, collid, a, b));

	return (order > 0) - (order < 0);
}

Datum
zmt_compare(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT32(compare_texts(PG_GETARG_OID(0), PG_GETARG_DATUM(1),
								  PG_GETARG_DATUM(2)));
}

static int
compare_subscripts(const void *a, const void *b, void *arg)
{
	const Strings *strings = arg;
	int left = DatumGetInt32(*(const Datum *) a);
	int right = DatumGetInt32(*(const Datum *) b);
	int order = compare_texts(strings->collid, strings->texts[left - 1],
							  strings->texts[right - 1]);

	return order != 0 ? order : left - right;
}

Datum
zmt_ordering(PG_FUNCTION_ARGS)
{
	Strings strings = {.collid = PG_GETARG_OID(0)};
	Datum *subscripts;
	int count;

	deconstruct_array(PG_GETARG_ARRAYTYPE_P(1), TEXTOID, -1, false,
					  TYPALIGN_INT, &strings.texts, NULL, &count);
	subscripts = palloc(count * sizeof(Datum));
	for (int i = 0; i < count; i++)
		subscripts[i] = Int32GetDatum(i + 1);
	qsort_arg(subscripts, count, sizeof(Datum), compare_subscripts, &strings);

	for (int i = count - 1; i > 0; i--)
	{
		int before = DatumGetInt32(subscripts[i - 1]);
		int here = DatumGetInt32(subscripts[i]);

		if (compare_texts(strings.collid, strings.texts[before - 1],
						  strings.texts[here - 1]) == 0)
			subscripts[i] = Int32GetDatum(-here);
	}
	PG_RETURN_ARRAYTYPE_P(construct_array(subscripts, count, INT4OID,
										  sizeof(int32), true, TYPALIGN_INT));
}

Datum
zmt_cut(PG_FUNCTION_ARGS)
{
	const ZmCollation *collation = zm_collation_lookup(PG_GETARG_OID(0));
	text *value = PG_GETARG_TEXT_PP(1);
	int cap = Max(PG_GETARG_INT32(2), 0);
	char *out = palloc((Size) cap + 1);
	int len;

	out[cap] = GUARD_BYTE;
	len =
		zm_collation_cut(collation, VARDATA_ANY(value),
						 VARSIZE_ANY_EXHDR(value), cap, PG_GETARG_BOOL(3), out);
	if (len > cap || out[cap] != GUARD_BYTE)
		ereport(ERROR, (errcode(ERRCODE_ASSERT_FAILURE),
						errmsg("bound exceeds %d bytes", cap)));
	if (len == ZM_CUT_UNKNOWN)
		PG_RETURN_NULL();
	pg_verifymbstr(out, len, false);
	PG_RETURN_TEXT_P(cstring_to_text_with_len(out, len));
}
