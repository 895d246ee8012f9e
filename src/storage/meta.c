/*
 * meta.c
 *	  The metapage: the format's version, the entries' fields, and where to start.
 *
 * This is the only file that knows the bytes of block 0, or which format versions
 * there are.  It checks them on the way in, so that the rest of the source can
 * believe every size that it is given.
 */
#include "postgres.h"

#include "storage/bufmgr.h"

#include "storage/meta.h"
#include "storage/page.h"
#include "storage/wal.h"

#define MAGIC 0x5A4F4E45

/* The first pages of every index, in the order in which they are written. */
#define META_BLOCK 0
#define FIRST_LEAF_BLOCK 1
#define FIRST_REGISTRY_BLOCK 2

/* On-disk format. */
typedef struct StoredMeta
{
	uint32 magic;
	uint32 format;
	uint32 pages_per_zone;
	uint16 ncolumns;
	uint16 nfields;
	uint16 entry_width[2];
	ZmOverlap overlap;
	ZmStoredField fields[FLEXIBLE_ARRAY_MEMBER];
} StoredMeta;

#define MAX_FIELDS \
	((int) ((ZM_CONTENTS_SIZE - offsetof(StoredMeta, fields) - \
			 sizeof(ZmMetaTail)) / \
			sizeof(ZmStoredField)))

static Buffer
lock_meta(Relation rel, bool exclusive, StoredMeta **stored)
{
	Buffer buffer = zm_read_page(rel, META_BLOCK, ZM_PAGE_META, exclusive);

	*stored = (StoredMeta *) PageGetContents(BufferGetPage(buffer));
	return buffer;
}

/* Raises the error for a metapage that cannot be right. */
void
zm_meta_damaged(Relation rel, const char *detail)
{
	zm_corrupt(rel, META_BLOCK, detail);
}

static void
check_format(Relation rel, const StoredMeta *stored)
{
	if (stored->magic != MAGIC)
		zm_meta_damaged(rel, "The magic number is wrong.");
	if (stored->format < ZM_OLDEST_FORMAT || stored->format > ZM_NEWEST_FORMAT)
		ereport(ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("zonemap index \"%s\" has unknown format version %u",
						RelationGetRelationName(rel), stored->format),
				 errdetail("This release of zonemap reads versions up to %d.",
						   ZM_NEWEST_FORMAT),
				 errhint("Install the release that wrote the index, or "
						 "REINDEX it.")));
}

static void
check_sizes(Relation rel, const StoredMeta *stored)
{
	if (stored->pages_per_zone < 1 ||
		stored->pages_per_zone > ZM_MAX_PAGES_PER_ZONE ||
		stored->ncolumns != IndexRelationGetNumberOfAttributes(rel) ||
		stored->nfields <= stored->ncolumns || stored->nfields > MAX_FIELDS)
		zm_meta_damaged(rel, "A size is out of range.");
	for (int i = 0; i < 2; i++)
	{
		int width = stored->entry_width[i];

		if (width < ZM_MIN_ENTRY_WIDTH || width > ZM_CONTENTS_SIZE / 2 ||
			width % ZM_ENTRY_ALIGN != 0)
			zm_meta_damaged(rel, "An entry width is out of range.");
	}
}

/* The tail of a locked metapage of format 2 or later. */
static ZmMetaTail *
tail_of(Relation rel, StoredMeta *stored)
{
	if (stored->format < 2 || stored->nfields > MAX_FIELDS)
		zm_meta_damaged(rel, "A size is out of range.");
	return (ZmMetaTail *) (stored->fields + stored->nfields);
}

static bool
is_sane(float4 number)
{
	return number >= 0 &&
		   number <= (float4) PG_UINT32_MAX; /* false for a NaN */
}

static ZmMetaTail
read_tail(Relation rel, StoredMeta *stored)
{
	ZmMetaTail tail = {0};

	if (stored->format >= 2)
		memcpy(&tail, tail_of(rel, stored),
			   stored->format == 2 ? offsetof(ZmMetaTail, keeps)
								   : sizeof(tail));
	if (stored->format == 2 && tail.zones_per_segment > 0)
		tail.keeps = ZM_KEEPS_ROLLUPS;
	if ((tail.anchor != 0) != (tail.key_columns != 0) ||
		tail.key_columns > IndexRelationGetNumberOfKeyAttributes(rel) ||
		(tail.anchor != 0 &&
		 (tail.pages_per_lookup < 1 ||
		  tail.pages_per_lookup > ZM_MAX_PAGES_PER_LOOKUP)) ||
		!is_sane(tail.stats.pages_per_key) ||
		!is_sane(tail.stats.runs_per_page) ||
		!is_sane(tail.stats.visits_per_page) ||
		!is_sane(tail.stats.seeks_per_page))
		zm_meta_damaged(rel, "The description of the locator is out of range.");
	if (tail.zones_per_segment > ZM_MAX_PAGES_PER_ROLLUP ||
		!is_sane(tail.rollup_stats.share) || tail.rollup_stats.share > 1 ||
		!is_sane(tail.rollup_stats.cohorts))
		zm_meta_damaged(rel, "The description of the rollups is out of range.");
	if (tail.keeps > (ZM_KEEPS_ROLLUPS | ZM_KEEPS_STRIPES) ||
		(tail.keeps != 0) != (tail.zones_per_segment != 0) ||
		((tail.keeps & ZM_KEEPS_STRIPES) &&
		 (uint64) tail.zones_per_segment * stored->pages_per_zone >
			 ZM_MAX_STRIPE_PAGES) ||
		!is_sane(tail.stripe_stats.share) || tail.stripe_stats.share > 1 ||
		!is_sane(tail.stripe_stats.size))
		zm_meta_damaged(rel, "The description of the stripes is out of range.");
	return tail;
}

/* Reads and checks the metapage.  The fields are in the current memory context. */
ZmMeta
zm_meta_read(Relation rel)
{
	StoredMeta *stored;
	Buffer buffer = lock_meta(rel, false, &stored);
	Size size;
	ZmMeta meta;

	check_format(rel, stored);
	check_sizes(rel, stored);
	size = sizeof(ZmStoredField) * stored->nfields;
	meta = (ZmMeta){
		.format = (int) stored->format,
		.pages_per_zone = stored->pages_per_zone,
		.ncolumns = stored->ncolumns,
		.entry_width = {stored->entry_width[0], stored->entry_width[1]},
		.nfields = stored->nfields,
		.fields = memcpy(palloc(size), stored->fields, size),
		.first_leaf = FIRST_LEAF_BLOCK,
		.first_registry = FIRST_REGISTRY_BLOCK,
		.names_rows = stored->format >= 3,
		.tail = read_tail(rel, stored)};
	UnlockReleaseBuffer(buffer);
	return meta;
}

static void
store_layout(Relation rel, StoredMeta *stored, const ZmLayout *layout,
			 int level)
{
	Assert(level == 0 || level == 1);
	if (layout->width > ZM_CONTENTS_SIZE / 2)
		ereport(ERROR,
				(errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				 errmsg("entry size %d exceeds maximum %d for zonemap "
						"index \"%s\"",
						layout->width, ZM_CONTENTS_SIZE / 2,
						RelationGetRelationName(rel)),
				 errdetail("Two entries must fit on a page."),
				 errhint("Index fewer columns, or lower the options of "
						 "their operator classes, such as bound_bytes.")));
	stored->entry_width[level] = (uint16) layout->width;

	for (int i = 0; i < layout->nfields; i++)
	{
		const ZmField *field = &layout->fields[i];
		ZmStoredField *to = &stored->fields[i];

		to->kind = (uint16) field->kind->id;
		to->column = (int16) (field->column ? field->column->number : -1);
		memcpy(to->params, field->params, sizeof(to->params));
		to->offset[level] = (uint16) field->offset;
		to->width[level] = (uint16) field->width;
	}
}

/* Fills in the metapage of a new index, with the leaf and the inner layout. */
void
zm_meta_page_init(Relation rel, Page page, int pages_per_zone,
				  const ZmLayout *layouts, const ZmMetaTail *tail)
{
	StoredMeta *stored = (StoredMeta *) PageGetContents(page);

	Assert(layouts[0].nfields <= MAX_FIELDS);
	zm_page_init(page, ZM_PAGE_META,
				 offsetof(StoredMeta, fields) +
					 sizeof(ZmStoredField) * layouts[0].nfields +
					 sizeof(ZmMetaTail));
	stored->magic = MAGIC;
	stored->format = ZM_NEWEST_FORMAT;
	stored->pages_per_zone = pages_per_zone;
	stored->ncolumns = (uint16) IndexRelationGetNumberOfAttributes(rel);
	stored->nfields = (uint16) layouts[0].nfields;
	for (int level = 0; level < 2; level++)
		store_layout(rel, stored, &layouts[level], level);
	*tail_of(rel, stored) = *tail;
}

/*
 * Returns the stored overlap.  A column's figure is 0 if the column had no
 * values when it was measured.
 */
ZmOverlap
zm_meta_read_overlap(Relation rel)
{
	StoredMeta *stored;
	Buffer buffer = lock_meta(rel, false, &stored);
	ZmOverlap overlap = stored->overlap;

	UnlockReleaseBuffer(buffer);
	if (!(overlap.sealed_share >= 0))
		overlap.sealed_share = 0;
	for (int c = 0; c < IndexRelationGetNumberOfAttributes(rel); c++)
	{
		if (!is_sane(overlap.columns[c]))
			zm_meta_damaged(rel, "An overlap is out of range.");
	}
	return overlap;
}

/* Replaces the stored overlap. */
void
zm_meta_write_overlap(Relation rel, bool logged, const ZmOverlap *overlap)
{
	StoredMeta *stored;
	Buffer buffer = lock_meta(rel, true, &stored);

	zm_write(logged, buffer, &stored->overlap, overlap, sizeof(*overlap));
	UnlockReleaseBuffer(buffer);
}

/* The block that follows the first pages of a new index with so many registry pages. */
BlockNumber
zm_meta_first_free_block(int registry_pages)
{
	return FIRST_REGISTRY_BLOCK + registry_pages;
}

/* The tail as it is now. */
ZmMetaTail
zm_meta_read_tail(Relation rel)
{
	StoredMeta *stored;
	Buffer buffer = lock_meta(rel, false, &stored);
	ZmMetaTail tail = read_tail(rel, stored);

	UnlockReleaseBuffer(buffer);
	return tail;
}

/* Notes for good that these included columns' summaries are no longer kept up. */
void
zm_meta_retire(Relation rel, bool logged, uint32 columns)
{
	StoredMeta *stored;
	Buffer buffer = lock_meta(rel, true, &stored);
	ZmMetaTail *tail = tail_of(rel, stored);

	columns |= tail->retired;
	zm_write(logged, buffer, &tail->retired, &columns, sizeof(columns));
	UnlockReleaseBuffer(buffer);
}

/* See ZM_META_WRITE(). */
void
zm_meta_write_tail(Relation rel, bool logged, Size offset, const void *source,
				   Size len)
{
	StoredMeta *stored;
	Buffer buffer = lock_meta(rel, true, &stored);

	zm_write(logged, buffer, (char *) tail_of(rel, stored) + offset, source,
			 len);
	UnlockReleaseBuffer(buffer);
}

/* Adds one to the count of VACUUMs, and returns it. */
uint32
zm_meta_count_vacuum(Relation rel, bool logged)
{
	StoredMeta *stored;
	Buffer buffer = lock_meta(rel, true, &stored);
	ZmMetaTail *tail = tail_of(rel, stored);
	uint32 count = tail->vacuums + 1;

	zm_write(logged, buffer, &tail->vacuums, &count, sizeof(count));
	UnlockReleaseBuffer(buffer);
	return count;
}
