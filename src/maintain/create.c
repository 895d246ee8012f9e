/*
 * create.c
 *	  Writes a new index's first pages.
 *
 * The columns' types and options decide which fields an entry has.  That choice
 * is made once, here, and stored in the metapage; opening the index only reads
 * it.
 */
#include "postgres.h"

#include "access/xloginsert.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"

#include "compat.h"
#include "kinds/kinds.h"
#include "locator/load.h"
#include "maintain/maintain.h"
#include "rollup/rollup.h"
#include "storage/meta.h"
#include "storage/page.h"
#include "storage/registry.h"

/* In heap pages. */
#define USUAL_SEGMENT 128
#define USUAL_STRIPED_SEGMENT 512
#define LONGEST_USUAL_SEGMENT 1024

/* Completes the choice with what is particular to this column. */
static ZmChoice
choice_for(Relation rel, const ZmColumn *column, const bytea *options,
		   ZmChoice choice, bool quiet)
{
	Form_pg_attribute attr =
		TupleDescAttr(RelationGetDescr(rel), column->number);

	choice.column_name = quiet ? NULL : NameStr(attr->attname);
	if (options != NULL && VARSIZE(options) == sizeof(choice.options))
		memcpy(&choice.options, options, sizeof(choice.options));
	return choice;
}

/*
 * An index that fitted under release 1.0.0 must still be built, though its columns have gained
 * fields since.  So if two entries will not fit a page, the kinds are asked again.
 */
static void
choose_layouts_that_fit(Relation rel, ZmLayout *layouts, ZmColumn *columns,
						ZmChoice *choices, bool has_stripes)
{
	int ncolumns = IndexRelationGetNumberOfAttributes(rel);

	zm_choose_layouts(layouts, columns, choices, ncolumns, has_stripes);
	if (Max(layouts[0].width, layouts[1].width) <= ZM_CONTENTS_SIZE / 2)
		return;
	for (int i = 0; i < ncolumns; i++)
	{
		zm_column_init(&columns[i], rel, i);
		choices[i].is_crowded = true;
		choices[i].column_name = NULL;
	}
	zm_choose_layouts(layouts, columns, choices, ncolumns, has_stripes);
}

static void
append_page(Relation rel, ForkNumber fork, const char *contents)
{
	Buffer buffer = zm_new_page(rel, fork);

	START_CRIT_SECTION();
	memcpy(BufferGetPage(buffer), contents, BLCKSZ);
	MarkBufferDirty(buffer);
	if (fork == INIT_FORKNUM)
		log_newpage_buffer(buffer, true);
	END_CRIT_SECTION();
	UnlockReleaseBuffer(buffer);
}

static int
zones_for(ZmBuildOptions wanted, int pages)
{
	return (pages + wanted.pages_per_zone - 1) / wanted.pages_per_zone;
}

/* Will an index that is built with these options keep stripes? */
bool
zm_gets_stripes(Relation rel, ZmBuildOptions wanted)
{
	return wanted.stripes && !zm_index_is_partial(rel) &&
		   zones_for(wanted, Max(wanted.pages_per_rollup, 1)) *
				   wanted.pages_per_zone <=
			   ZM_MAX_STRIPE_PAGES;
}

/*
 * Unless the user says, a segment has about the usual number of pages.  That is more with stripes,
 * since a changed page then costs little, and a dictionary serves more rows.  If it can it is whole
 * leaves of the zone tree, so that a query can go from an inner entry to a rollup and back with no gap.
 */
static uint32
choose_zones_per_segment(ZmBuildOptions wanted, const ZmLayout *leaf_layout,
						 bool has_stripes)
{
	int fanout = Max(ZM_CONTENTS_SIZE / leaf_layout->width, 1);
	int64 leaf_pages = (int64) fanout * wanted.pages_per_zone;
	int usual = has_stripes ? USUAL_STRIPED_SEGMENT : USUAL_SEGMENT;

	if (wanted.pages_per_rollup == 0 && leaf_pages <= LONGEST_USUAL_SEGMENT)
		return fanout * Max((usual + leaf_pages / 2) / leaf_pages, 1);
	return zones_for(
		wanted, wanted.pages_per_rollup > 0 ? wanted.pages_per_rollup : usual);
}

/* Is there a time or a possible category among the columns? */
bool
zm_can_roll_up(const ZmColumn *columns, int ncolumns)
{
	for (int i = 0; i < ncolumns; i++)
	{
		if (zm_is_category(&columns[i]) ||
			zm_is_datetime_type(columns[i].input_type))
			return true;
	}
	return false;
}

/*
 * Writes the metapage, an empty leaf, the registry and any locator to an empty fork.
 * In the main fork, logging them is left to the build.
 */
void
zm_index_create(Relation rel, ForkNumber fork, ZmBuildOptions wanted,
				double rows_per_page)
{
	int ncolumns = IndexRelationGetNumberOfAttributes(rel);
	int nkeys = IndexRelationGetNumberOfKeyAttributes(rel);
	bytea **options = RelationGetIndexAttOptions(rel, true);
	ZmColumn *columns = palloc(sizeof(ZmColumn) * ncolumns);
	ZmChoice for_all = {.pages_per_zone = wanted.pages_per_zone,
						.rows_per_page = rows_per_page,
						.spare_bytes = ZM_SPARE_BYTES / ncolumns,
						.partial = zm_index_is_partial(rel)};
	bool has_stripes = zm_gets_stripes(rel, wanted);
	ZmChoice choices[INDEX_MAX_KEYS];
	ZmLayout layouts[2];
	ZmMetaTail tail = {0};
	PGAlignedBlock page;
	PGAlignedBlock root;

	if (RelationGetNumberOfBlocksInFork(rel, fork) != 0)
		elog(ERROR, "index \"%s\" already contains data",
			 RelationGetRelationName(rel));

	for (int i = 0; i < ncolumns; i++)
	{
		zm_column_init(&columns[i], rel, i);
		choices[i] = choice_for(rel, &columns[i], i < nkeys ? options[i] : NULL,
								for_all, fork == INIT_FORKNUM);
	}
	tail.key_columns =
		wanted.locator ? zm_count_key_columns(columns, nkeys) : 0;
	for (int i = 0; i < ncolumns; i++)
		tail.signatures[i] =
			zm_signature_to_store(&columns[i], i < tail.key_columns);
	choices[0].is_located = tail.key_columns > 0;
	choose_layouts_that_fit(rel, layouts, columns, choices, has_stripes);

	if (tail.key_columns > 0)
	{
		tail.anchor =
			zm_meta_first_free_block(zm_registry_pages(columns, ncolumns));
		tail.pages_per_lookup = (uint16) wanted.pages_per_lookup;
	}
	if (wanted.rollups && !for_all.partial && zm_can_roll_up(columns, ncolumns))
		tail.keeps |= ZM_KEEPS_ROLLUPS;
	if (has_stripes)
		tail.keeps |= ZM_KEEPS_STRIPES;
	if (tail.keeps != 0)
		tail.zones_per_segment =
			choose_zones_per_segment(wanted, &layouts[0], has_stripes);
	zm_meta_page_init(rel, page.data, wanted.pages_per_zone, layouts, &tail);
	append_page(rel, fork, page.data);

	zm_tree_page_init(page.data, (ZmPageOpaque){.parent = InvalidBlockNumber,
												.flags = ZM_PAGE_OPEN});
	append_page(rel, fork, page.data);

	zm_page_init(page.data, ZM_PAGE_REGISTRY, sizeof(ZmRegistry));
	for (int i = zm_registry_pages(columns, ncolumns); i > 0; i--)
		append_page(rel, fork, page.data);

	if (tail.anchor != 0)
	{
		zm_empty_locator_pages(page.data, root.data);
		append_page(rel, fork, page.data);
		append_page(rel, fork, root.data);
	}
	zm_index_forget(rel);
}
