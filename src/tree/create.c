/*
 * create.c
 *	  Chooses a new index's fields, and writes its first pages.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/xloginsert.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"

#include "compat.h"
#include "tree/page.h"
#include "tree/registry.h"

typedef struct Design
{
	int nfields;
	ZmField fields[2][ZM_MAX_FIELDS];
} Design;

static void
choose_fields(Design *design, const ZmColumn *column, const ZmChoice *choice)
{
	for (int i = 0; i < zm_nkinds; i++)
	{
		ZmField field = {.kind = zm_kinds[i], .column = column};

		if (!field.kind->choose(column, choice, field.params))
			continue;
		for (int level = 0; level < 2; level++)
		{
			field.leaf = level == 0;
			field.width = field.kind->width(&field);
			design->fields[level][design->nfields] = field;
		}
		design->nfields++;
	}
}

/* Sets the offsets, least aligned first, and returns the entry's width. */
static int
place_fields(ZmField *fields, int nfields, bool leaf)
{
	int end = zm_entry_header_size(leaf);

	for (int align = 1; align <= ZM_ENTRY_ALIGN; align *= 2)
	{
		for (int i = 0; i < nfields; i++)
		{
			if (zm_field_align(&fields[i]) != align)
				continue;
			fields[i].offset = (int) TYPEALIGN(align, end);
			end = fields[i].offset + fields[i].width;
		}
	}
	return (int) TYPEALIGN(ZM_ENTRY_ALIGN, end);
}

static void
fill_meta(Relation rel, ZmMeta *meta, Design *design)
{
	for (int level = 0; level < 2; level++)
	{
		int width =
			place_fields(design->fields[level], design->nfields, level == 0);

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

		for (int i = 0; i < design->nfields; i++)
		{
			const ZmField *field = &design->fields[level][i];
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
	Design *design = palloc0(sizeof(Design));
	ZmChoice choice = {.rows_per_zone = rows_per_page * pages_per_zone,
					   .partial = RelationGetIndexPredicate(rel) != NIL};
	PGAlignedBlock page;
	ZmMeta *meta = zm_page_meta(page.data);

	if (RelationGetNumberOfBlocksInFork(rel, fork) != 0)
		elog(ERROR, "index \"%s\" already contains data",
			 RelationGetRelationName(rel));

	choose_fields(design, NULL, &choice);
	for (int i = 0; i < ncolumns; i++)
	{
		zm_column_init(&columns[i], rel, i);
		memset(&choice.options, 0, sizeof(choice.options));
		if (options[i] != NULL && VARSIZE(options[i]) == sizeof(choice.options))
			memcpy(&choice.options, options[i], sizeof(choice.options));
		choose_fields(design, &columns[i], &choice);
	}

	zm_page_init(page.data, ZM_PAGE_META,
				 offsetof(ZmMeta, fields) +
					 sizeof(ZmStoredField) * design->nfields);
	meta->magic = ZM_MAGIC;
	meta->version = ZM_FORMAT_VERSION;
	meta->pages_per_zone = pages_per_zone;
	meta->ncolumns = (uint16) ncolumns;
	meta->nfields = (uint16) design->nfields;
	fill_meta(rel, meta, design);
	append_page(rel, fork, page.data);

	zm_tree_page_init(page.data, (ZmPageOpaque){.parent = InvalidBlockNumber,
												.flags = ZM_PAGE_OPEN});
	append_page(rel, fork, page.data);

	zm_page_init(page.data, ZM_PAGE_REGISTRY, sizeof(ZmRegistry));
	for (int i = zm_registry_pages(columns, ncolumns); i > 0; i--)
		append_page(rel, fork, page.data);

	zm_index_forget(rel);
	pfree(design);
}
