/*
 * create.c
 *	  Writes a new index's first pages.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/xloginsert.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"

#include "compat.h"
#include "tree/page.h"
#include "tree/registry.h"

/* BRIN's option counts both ends of an interval, and serves more types. */
static int
intervals_for_values(const ZmColumn *column, const ZmChoice *choice)
{
	int given = choice->options.values_per_range;
	int intervals =
		column->order == ZM_ORDER_KEY ? Min(given / 2, ZM_MAX_INTERVALS) : 1;

	if (intervals < given / 2 && choice->column_name != NULL)
		ereport(
			NOTICE,
			(errmsg(
				 "column \"%s\" will use values_per_range = %d instead of %d",
				 choice->column_name, 2 * intervals, given),
			 errdetail_plural(
				 "For its type, an entry holds at most %d interval.",
				 "For its type, an entry holds at most %d intervals.",
				 intervals, intervals)));
	return intervals;
}

static ZmChoice
choice_for(Relation rel, const ZmColumn *column, const bytea *options,
		   ZmChoice choice, bool quiet)
{
	Form_pg_attribute attr =
		TupleDescAttr(RelationGetDescr(rel), column->number);

	choice.column_name = quiet ? NULL : NameStr(attr->attname);
	if (options != NULL && VARSIZE(options) == sizeof(choice.options))
		memcpy(&choice.options, options, sizeof(choice.options));
	if (choice.options.values_per_range > 0 && choice.options.intervals == 0)
		choice.options.intervals = intervals_for_values(column, &choice);
	return choice;
}

static void
fill_meta(Relation rel, ZmMeta *meta, const ZmLayout *layouts)
{
	for (int level = 0; level < 2; level++)
	{
		int width = layouts[level].width;

		if (width > ZM_CONTENTS_SIZE / 2)
			ereport(ERROR,
					(errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
					 errmsg("entry size %d exceeds maximum %d for zonemap "
							"index \"%s\"",
							width, ZM_CONTENTS_SIZE / 2,
							RelationGetRelationName(rel)),
					 errdetail("Two entries must fit on a page."),
					 errhint("Index fewer columns, or lower the options of "
							 "their operator classes, such as bound_bytes.")));
		meta->entry_width[level] = (uint16) width;

		for (int i = 0; i < layouts[level].nfields; i++)
		{
			const ZmField *field = &layouts[level].fields[i];
			ZmStoredField *stored = &meta->fields[i];

			stored->kind = field->kind->id;
			stored->column =
				(int16) (field->column ? field->column->number : -1);
			memcpy(stored->params, field->params, sizeof(stored->params));
			stored->offset[level] = (uint16) field->offset;
			stored->width[level] = (uint16) field->width;
		}
	}
}

static void
append_page(Relation rel, ForkNumber fork, const char *image)
{
	Buffer buffer = zm_new_page(rel, fork);

	START_CRIT_SECTION();
	memcpy(BufferGetPage(buffer), image, BLCKSZ);
	MarkBufferDirty(buffer);
	if (fork == INIT_FORKNUM)
		log_newpage_buffer(buffer, true);
	END_CRIT_SECTION();
	UnlockReleaseBuffer(buffer);
}

/*
 * Writes the metapage, an empty leaf and the registry to an empty fork.  In the
 * main fork, logging them is left to the build.
 */
void
zm_index_create(Relation rel, ForkNumber fork, int pages_per_zone,
				double rows_per_page)
{
	int ncolumns = IndexRelationGetNumberOfKeyAttributes(rel);
	bytea **options = RelationGetIndexAttOptions(rel, true);
	ZmColumn *columns = palloc(sizeof(ZmColumn) * ncolumns);
	ZmChoice common = {.pages_per_zone = pages_per_zone,
					   .rows_per_page = rows_per_page,
					   .spare_bytes = ZM_SPARE_BYTES / ncolumns,
					   .partial = zm_index_is_partial(rel)};
	ZmChoice choices[INDEX_MAX_KEYS];
	ZmLayout layouts[2];
	PGAlignedBlock page;
	ZmMeta *meta = zm_page_meta(page.data);

	if (RelationGetNumberOfBlocksInFork(rel, fork) != 0)
		elog(ERROR, "index \"%s\" already contains data",
			 RelationGetRelationName(rel));

	for (int i = 0; i < ncolumns; i++)
	{
		zm_column_init(&columns[i], rel, i);
		choices[i] = choice_for(rel, &columns[i], options[i], common,
								fork == INIT_FORKNUM);
	}
	zm_design_layouts(layouts, columns, choices, ncolumns);

	zm_page_init(page.data, ZM_PAGE_META,
				 offsetof(ZmMeta, fields) +
					 sizeof(ZmStoredField) * layouts[0].nfields);
	meta->magic = ZM_MAGIC;
	meta->version = ZM_FORMAT_VERSION;
	meta->pages_per_zone = pages_per_zone;
	meta->ncolumns = (uint16) ncolumns;
	meta->nfields = (uint16) layouts[0].nfields;
	fill_meta(rel, meta, layouts);
	append_page(rel, fork, page.data);

	zm_tree_page_init(page.data, (ZmPageOpaque){.parent = InvalidBlockNumber,
												.flags = ZM_PAGE_OPEN});
	append_page(rel, fork, page.data);

	zm_page_init(page.data, ZM_PAGE_REGISTRY, sizeof(ZmRegistry));
	for (int i = zm_registry_pages(columns, ncolumns); i > 0; i--)
		append_page(rel, fork, page.data);

	zm_index_forget(rel);
}
