/*
 * column_advice.c
 *	  Which index suits a column.
 *
 * That depends on where the values lie in the table, so the column's default class is tried on a
 * sample.  A Bloom filter is tried only for a column that can be no locator's key.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_opclass.h"
#include "catalog/pg_am.h"
#include "commands/defrem.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"
#include "utils/syscache.h"

#include "advice/column_advice.h"
#include "advice/statement.h"
#include "search/estimate.h"
#include "types/sum.h"

/* The class with a Bloom filter for the same type, if the column can have one. */
static Oid
bloom_class_for(Oid ordered, Oid am, Oid collation)
{
	CatCList *list;
	Oid found = InvalidOid;

	if (OidIsValid(collation) && !get_collation_isdeterministic(collation))
		return InvalidOid;

	list = SearchSysCacheList1(CLAAMNAMENSP, ObjectIdGetDatum(am));
	for (int i = 0; i < list->n_members && !OidIsValid(found); i++)
	{
		Form_pg_opclass form =
			(Form_pg_opclass) GETSTRUCT(&list->members[i]->tuple);

		if (form->opcintype == get_opclass_input_type(ordered) &&
			OidIsValid(get_opfamily_proc(form->opcfamily, form->opcintype,
										 form->opcintype, ZM_HASH_PROC)))
			found = form->oid;
	}
	ReleaseCatCacheList(list);
	return found;
}

static ZmColumnAdvice
advise_on_poor_column(Form_pg_attribute attr, Oid opclass, ZmForecast forecast)
{
	const char *use = "";

	if (forecast.categories != 0)
		use =
			" It has few values, so in the INCLUDE of a zonemap it gets totals by value from rollups.";
	else if (zm_sum_type_of(getBaseType(attr->atttypid)) != ZM_SUM_NONE)
		use =
			" To have it summed, put it in the INCLUDE of a zonemap on another column.";

	if (forecast.share < ZM_POOR_SHARE)
		return (ZmColumnAdvice){
			"partial", opclass, forecast,
			psprintf(
				"%s%s",
				forecast.has_locator
					? "Each value is on many pages, which any index has to read."
					: "This suits wide searches and aggregates, but not finding a few rows.",
				use)};
	return (ZmColumnAdvice){
		"none", InvalidOid, forecast,
		psprintf("%s is the better choice for searches.%s",
				 forecast.by_containment ? "GiST" : "A B-tree", use)};
}

static ZmColumnAdvice
choose(Relation table, List *members, Form_pg_attribute attr)
{
	Oid am = get_index_am_oid("zonemap", false);
	Oid opclass = zm_default_class(attr->atttypid, am);
	ZmProposal proposal = zm_propose_column(table, attr->attnum, opclass);
	ZmForecast forecast;
	ZmColumn column;

	if (!OidIsValid(opclass) || zm_class_is_borrowed(attr->atttypid, opclass))
		return (ZmColumnAdvice){
			"unsupported",
			InvalidOid,
			{.share = -1},
			OidIsValid(GetDefaultOpClass(attr->atttypid, BTREE_AM_OID)) &&
					!type_is_array_domain(attr->atttypid)
				? "The type has no zonemap operator class until zonemap_add_type() makes one."
				: "The type has no zonemap operator class."};

	column = zm_proposed_column(&proposal, 0);
	forecast = zm_forecast(&proposal, members);
	if (forecast.share < 0)
		return (ZmColumnAdvice){"unknown", opclass, forecast,
								"There are too few values to tell."};
	if (forecast.zone_share <= ZM_GOOD_SHARE)
		return (ZmColumnAdvice){
			"good", opclass, forecast,
			"The values follow the table's order, so the column prunes wherever it is in a zonemap."};
	if (forecast.share <= ZM_GOOD_SHARE && zm_normkey_traits(&column).ordered)
		return (ZmColumnAdvice){
			"good", opclass, forecast,
			"Put it first in a zonemap, whose locator then serves lookups, ranges and ORDER BY."};
	if (forecast.share <= ZM_GOOD_SHARE)
		return (ZmColumnAdvice){
			"equality only", opclass, forecast,
			"Put it first in a zonemap, whose locator then serves lookups. A B-tree is the better choice for ranges and for sorting."};

	proposal.opclasses[0] =
		forecast.has_locator ? InvalidOid
							 : bloom_class_for(opclass, am, attr->attcollation);
	if (OidIsValid(proposal.opclasses[0]))
	{
		ZmForecast with_bloom = zm_forecast(&proposal, members);

		if (with_bloom.share <= ZM_GOOD_SHARE)
			return (ZmColumnAdvice){
				"equality only", proposal.opclasses[0], with_bloom,
				"Each lookup reads the whole index. A B-tree is the better choice for frequent lookups, for ranges and for sorting."};
	}
	return advise_on_poor_column(attr, opclass, forecast);
}

/* "members" are as for zm_forecast(). */
ZmColumnAdvice
zm_advise_on_column(Relation table, List *members, Form_pg_attribute attr)
{
	ZmColumnAdvice advice = choose(table, members, attr);
	const char *name = quote_identifier(NameStr(attr->attname));
	bool is_network = getBaseType(attr->atttypid) == INETOID ||
					  getBaseType(attr->atttypid) == CIDROID;

	if (OidIsValid(advice.opclass))
		advice.statement = psprintf("CREATE INDEX ON %s USING zonemap (%s %s);",
									zm_qualified_name(table), name,
									generate_opclass_name(advice.opclass));
	else if (advice.forecast.share >= 0)
		advice.statement = psprintf(
			"CREATE INDEX ON %s USING %s (%s%s);", zm_qualified_name(table),
			advice.forecast.by_containment ? "gist" : "btree", name,
			advice.forecast.by_containment && is_network ? " inet_ops" : "");
	return advice;
}
