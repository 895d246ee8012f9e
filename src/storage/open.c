/*
 * open.c
 *	  Opens an index: matches the metapage's fields with the catalogs' columns.
 *
 * The result is cached in rd_amcache.  An invalidation can free that at almost
 * any time, so every user gets a copy of its own.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "kinds/kinds.h"
#include "server/invalidation.h"
#include "storage/index.h"
#include "storage/meta.h"
#include "storage/registry.h"

/* An index is followed by its columns, its leaf fields and its inner fields. */
static Size
index_size(int ncolumns, int nfields)
{
	return MAXALIGN(sizeof(ZmIndex)) + sizeof(ZmColumn) * ncolumns +
		   2 * sizeof(ZmField) * nfields;
}

static void
place_arrays(ZmIndex *index, int nfields)
{
	index->columns = (ZmColumn *) ((char *) index + MAXALIGN(sizeof(ZmIndex)));
	index->layouts[0].fields = (ZmField *) (index->columns + index->ncolumns);
	index->layouts[1].fields = index->layouts[0].fields + nfields;
}

/* Copies the index, and points the copy's pointers into its own allocation. */
static ZmIndex *
copy_index(const ZmIndex *index, MemoryContext context)
{
	ZmIndex *copy = MemoryContextAlloc(context, index->size);

	memcpy(copy, index, index->size);
	place_arrays(copy, index->layouts[0].nfields);
	for (int i = 1; i < index->layouts[0].nfields; i++)
		copy->layouts[0].fields[i].column = copy->layouts[1].fields[i].column =
			&copy->columns[index->layouts[0].fields[i].column->number];
	for (int i = 0; i < copy->ncolumns; i++)
		copy->columns[i].leaf_fields =
			&copy->layouts[0].fields[copy->columns[i].first_field];
	return copy;
}

/* Is this the field that must come next: counts first, columns in order? */
static bool
field_is_in_order(const ZmStoredField *stored, const ZmKind *kind, int position)
{
	ZmRole role = kind != NULL ? kind->role : ZM_ROLE_VALUES;

	if (position == 0)
		return role == ZM_ROLE_ROW_COUNT && stored->column == -1;
	if (stored->column < 0 || role == ZM_ROLE_ROW_COUNT)
		return false;
	return stored->column == stored[-1].column + (role == ZM_ROLE_NULL_COUNT);
}

/* NULL if the kind is unknown, or the column does not exist. */
static const ZmKind *
kind_of(const ZmStoredField *stored, const ZmColumn *columns, int ncolumns)
{
	if (stored->column >= ncolumns)
		return NULL;
	return zm_kind_by_id(stored->column >= 0 ? &columns[stored->column] : NULL,
						 stored->kind);
}

/* Adds the field to both layouts.  Returns false if it cannot be right. */
static bool
add_field(ZmIndex *index, const ZmStoredField *stored, const ZmKind *kind)
{
	ZmColumn *column =
		stored->column >= 0 ? &index->columns[stored->column] : NULL;
	int position = index->layouts[0].nfields;

	if (column != NULL && kind->capped && column->bound_bytes != 0)
		return false;

	for (int i = 0; i < 2; i++)
	{
		ZmLayout *layout = &index->layouts[i];
		ZmField *field = &layout->fields[layout->nfields++];

		*field = (ZmField){.kind = kind,
						   .column = column,
						   .leaf = i == 0,
						   .offset = stored->offset[i],
						   .width = stored->width[i]};
		memcpy(field->params, stored->params, sizeof(field->params));

		if (field->width != kind->width(field) ||
			field->offset < layout->header_size ||
			field->offset + field->width > layout->width ||
			field->offset % zm_field_align(field) != 0)
			return false;
	}
	zm_column_note_field(column, index->layouts, position);
	return true;
}

/* Is this a summary of the values of a column that is now ordered in another way? */
static bool
is_set_aside(const ZmStoredField *stored, const ZmKind *kind, uint32 reordered)
{
	return kind != NULL && kind->role == ZM_ROLE_VALUES &&
		   stored->column >= 0 && (reordered >> stored->column & 1);
}

static bool
has_bounds_by_function(const ZmColumn *column)
{
	return column->order == ZM_ORDER_FUNCTION || column->order == ZM_ORDER_LIST;
}

/* From format 3 on, an included column's signature also covers the cases of letters, if the column's bounds go by those. */
static uint32
included_signature(const ZmColumn *column, int format)
{
	uint32 signature = zm_order_signature(column);

	if (format >= 3 && has_bounds_by_function(column) &&
		OidIsValid(column->collation) &&
		zm_hashing_of(column->type.oid, column->collation) == ZM_HASH_BY_CASE)
		signature ^= zm_hash_signature(column) - 1;
	return signature;
}

/*
 * ALTER COLUMN TYPE keeps the index's file if only included columns change, as from int4 to
 * oid.  Their summaries then mean nothing until REINDEX.  Returns a bit for each.
 */
static uint32
find_reordered(ZmColumn *columns, const ZmMeta *meta)
{
	uint32 reordered = 0;

	for (int i = 0; i < meta->ncolumns; i++)
	{
		if (!columns[i].included)
			continue;
		columns[i].has_registry = meta->tail.signatures[i] & 1;
		if (included_signature(&columns[i], meta->format) !=
				meta->tail.signatures[i] ||
			(meta->tail.retired >> i & 1))
		{
			zm_column_forget_order(&columns[i]);
			reordered |= (uint32) 1 << i;
		}
	}
	return reordered;
}

/* Are the column's bounds in the order of a function that goes by what its hashes go by? */
static bool
has_changeable_bounds(const ZmColumn *column)
{
	return column->hashing > ZM_HASH_FIXED && has_bounds_by_function(column);
}

/* What a new index is to remember of how a column is compared, or 0 if that cannot change. */
uint32
zm_signature_to_store(const ZmColumn *column, bool is_located)
{
	if (column->included)
		return included_signature(column, ZM_NEWEST_FORMAT);
	return (is_located && column->hashing != ZM_NO_HASH) ||
				   has_changeable_bounds(column)
			   ? zm_hash_signature(column)
			   : 0;
}

/* A bit for each key column that may have been hashed in another way than it would be now. */
static uint32
find_rehashed(const ZmColumn *columns, int ncolumns, const ZmMetaTail *tail)
{
	uint32 rehashed = 0;

	for (int i = 0; i < ncolumns && !columns[i].included; i++)
	{
		if (tail->signatures[i] != 0 &&
			((tail->retired >> i & 1) ||
			 zm_hash_signature(&columns[i]) != tail->signatures[i]))
			rehashed |= (uint32) 1 << i;
	}
	return rehashed;
}

/*
 * Sets aside what depends on the hashes of those columns: the locator, if they are in its key,
 * and bounds such as those of citext.  Returns a bit for each column that has lost its order.
 */
static uint32
set_aside_rehashed(ZmColumn *columns, ZmMeta *meta, uint32 rehashed)
{
	uint32 reordered = 0;

	for (int i = 0; i < meta->ncolumns; i++)
	{
		if (!(rehashed >> i & 1))
			continue;
		if (i < meta->tail.key_columns)
			meta->tail.anchor = meta->tail.key_columns = 0;
		if (has_bounds_by_function(&columns[i]))
		{
			zm_column_forget_order(&columns[i]);
			reordered |= (uint32) 1 << i;
		}
	}
	return reordered;
}

static void
read_fields(ZmIndex *index, Relation rel, const ZmMeta *meta)
{
	for (int i = 0; i < meta->nfields; i++)
	{
		const ZmStoredField *stored = &meta->fields[i];
		const ZmKind *kind = kind_of(stored, index->columns, index->ncolumns);

		if (is_set_aside(stored, kind, index->reordered) &&
			field_is_in_order(stored, kind, i))
			continue;
		if (stored->column >= index->ncolumns || stored->kind == 0 ||
			!field_is_in_order(stored, kind, i) ||
			(kind != NULL && !add_field(index, stored, kind)))
			zm_meta_damaged(rel,
							psprintf("Field %d does not suit the index.", i));
		if (kind == NULL)
			index->unknown_kind = stored->kind;
	}
	if (meta->fields[meta->nfields - 1].column != index->ncolumns - 1)
		zm_meta_damaged(rel, "A column has no fields.");
}

/*
 * Was the index declared with a predicate?  RelationGetIndexPredicate() would
 * fold it, which runs user-defined functions.  They can fail, and there is no
 * snapshot for them when COMMIT empties a temporary table.
 */
bool
zm_index_is_partial(Relation rel)
{
	return !heap_attisnull(rel->rd_indextuple, Anum_pg_index_indpred, NULL);
}

static ZmIndex *
read_index(Relation rel)
{
	ZmMeta meta = zm_meta_read(rel);
	ZmColumn columns[INDEX_MAX_KEYS];
	ZmIndex *index;
	int nknown = 0;
	uint32 reordered;
	uint32 rehashed;

	for (int i = 0; i < meta.ncolumns; i++)
		zm_column_init(&columns[i], rel, i);
	rehashed = find_rehashed(columns, meta.ncolumns, &meta.tail);
	reordered = find_reordered(columns, &meta) |
				set_aside_rehashed(columns, &meta, rehashed);
	for (int i = 0; i < meta.nfields; i++)
	{
		const ZmKind *kind = kind_of(&meta.fields[i], columns, meta.ncolumns);

		nknown +=
			kind != NULL && !is_set_aside(&meta.fields[i], kind, reordered);
	}
	if (meta.tail.key_columns >
		zm_count_key_columns(columns, meta.tail.key_columns))
		zm_meta_damaged(rel, "The locator's key does not suit the index.");

	index = palloc0(index_size(meta.ncolumns, nknown));
	index->size = index_size(meta.ncolumns, nknown);
	index->format = meta.format;
	index->pages_per_zone = meta.pages_per_zone;
	index->zones_per_segment = meta.tail.zones_per_segment;
	index->keeps_rollups = (meta.tail.keeps & ZM_KEEPS_ROLLUPS) != 0;
	index->keeps_stripes = (meta.tail.keeps & ZM_KEEPS_STRIPES) != 0;
	index->partial = zm_index_is_partial(rel);
	index->root = meta.first_leaf;
	index->first_registry = meta.first_registry;
	index->ncolumns = meta.ncolumns;
	index->reordered = reordered;
	index->rehashed = rehashed;
	for (int i = 0; i < meta.ncolumns && !columns[i].included; i++)
	{
		columns[i].is_located = i < meta.tail.key_columns;
		if (meta.format < 3)
			columns[i].key_bytes = ZM_SHORT_NORMKEY_BYTES;
		index->may_be_rehashed |=
			meta.tail.signatures[i] != 0 && columns[i].hashing != ZM_HASH_FIXED;
	}
	place_arrays(index, nknown);
	memcpy(index->columns, columns, sizeof(ZmColumn) * meta.ncolumns);
	if (meta.tail.anchor != 0)
		index->locator =
			(ZmLocator){meta.tail.key_columns, meta.tail.pages_per_lookup,
						meta.tail.anchor, meta.tail.anchor + 1,
						meta.names_rows ? zm_naming_for(index->columns,
														meta.tail.key_columns)
										: ZM_NAMES_NONE};

	for (int i = 0; i < 2; i++)
	{
		index->layouts[i].width = meta.entry_width[i];
		index->layouts[i].fanout = ZM_CONTENTS_SIZE / meta.entry_width[i];
		index->layouts[i].header_size =
			zm_entry_header_size(i == 0, index->keeps_stripes);
	}
	read_fields(index, rel, &meta);

	index->reach[0] = 1;
	do
	{
		int level = index->nlevels++;

		index->reach[level + 1] =
			index->reach[level] * zm_layout(index, level)->fanout;
	} while (index->reach[index->nlevels] <=
			 zm_zone_of_block(index, MaxBlockNumber));
	return index;
}

/*
 * Altering a composite type invalidates no index.  And a backend with other locale files may have
 * written to this one since our transaction last took in invalidations.
 */
static bool
is_outdated(const ZmIndex *index, Relation rel)
{
	ZmMetaTail tail;

	if (!index->may_be_rehashed)
		return false;
	tail = zm_meta_read_tail(rel);
	return find_rehashed(index->columns, index->ncolumns, &tail) !=
		   index->rehashed;
}

/*
 * Opens the index, or raises an error if its metapage is damaged.  The result
 * is in the current memory context, and good while rel is open.
 */
ZmIndex *
zm_index_open(Relation rel)
{
	ZmIndex *index = rel->rd_amcache != NULL
						 ? copy_index(rel->rd_amcache, CurrentMemoryContext)
						 : NULL;

	if (index == NULL || is_outdated(index, rel))
	{
		index = read_index(rel);
		zm_index_forget(rel);
		rel->rd_amcache = copy_index(index, rel->rd_indexcxt);
	}
	index->rel = rel;
	index->logged = RelationNeedsWAL(rel);
	zm_registry_load(index);
	return index;
}

/* Drops the cached copy, so that the next opening reads the metapage. */
void
zm_index_forget(Relation rel)
{
	if (rel->rd_amcache != NULL)
		pfree(rel->rd_amcache);
	rel->rd_amcache = NULL;
}

/*
 * Passes the root, the last leaf and the patience on to later statements.  They
 * are only hints, and stay usable because pages never move.
 */
void
zm_index_remember(const ZmIndex *index)
{
	ZmIndex *cached = index->rel->rd_amcache;

	if (cached != NULL)
	{
		cached->root = index->root;
		cached->leaf = index->leaf;
		cached->locator = index->locator;
		cached->patience = index->patience;
	}
}

/* Raises an error if a zonemap_unique has had to set its locator aside, and so could miss a duplicate. */
void
zm_index_check_key(const ZmIndex *index)
{
	if (index->rehashed != 0 && zm_is_for_constraints(index->rel))
		ereport(
			ERROR,
			(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			 errmsg(
				 "zonemap index \"%s\" cannot check its key until it is rebuilt",
				 RelationGetRelationName(index->rel)),
			 errdetail(
				 "A change of the locale or of the type may have changed which values of column \"%s\" are equal.",
				 zm_column_name(
					 index,
					 &index->columns[pg_rightmost_one_pos32(index->rehashed)])),
			 errhint("REINDEX it.")));
}

/*
 * Raises an error if the index has a field of an unknown kind, which a write
 * would leave stale, or a key that cannot be checked.
 */
void
zm_index_check_writable(const ZmIndex *index)
{
	zm_index_check_key(index);
	if (index->unknown_kind != 0)
		ereport(ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("cannot update zonemap index \"%s\"",
						RelationGetRelationName(index->rel)),
				 errdetail("It has a summary of kind %d, which this release of "
						   "zonemap does not know.",
						   index->unknown_kind),
				 errhint("Install the release that wrote the index, or "
						 "REINDEX it.")));
}

/* Returns the name that the column has in the index, for messages. */
const char *
zm_column_name(const ZmIndex *index, const ZmColumn *column)
{
	return NameStr(
		TupleDescAttr(RelationGetDescr(index->rel), column->number)->attname);
}

/* Records what must be known before any summary is changed. */
void
zm_index_begin_writes(ZmIndex *index)
{
	Relation rel = index->rel;
	uint32 set_aside = index->reordered | index->rehashed;

	zm_registry_enroll(index);
	if (set_aside == 0 || (set_aside & ~zm_meta_read_tail(rel).retired) == 0)
		return;

	/*
	 * If the column's type were changed back, as by a rollback, its summaries or hashes would look
	 * usable.  Others are told first, in case we crash.  They cannot read the metapage
	 * again too early, because an uncommitted ALTER TABLE has them locked out.
	 * It has also given the file a new OID, so we must name all relations.
	 */
	zm_invalidate_now(rel, InvalidOid);
	zm_meta_retire(rel, index->logged, set_aside);
}

/* The locator's key for the last of the new rows, whose NULLs these are. */
void
zm_row_key(const ZmIndex *index, const ZmNewRows *rows, const bool *nulls,
		   ZmNormKey *key)
{
	key->len = 0;
	for (int i = 0; i < index->locator.nkeys; i++)
	{
		const ZmColumn *column = &index->columns[i];
		const ZmValues *values = &rows->columns[i];

		if (nulls[i])
			zm_normkey_add_null(key, column);
		else if (column->order == ZM_ORDER_KEY)
			zm_normkey_add_key(key, column, values->keys[values->count - 1]);
		else
			zm_normkey_add_value(key, column,
								 values->datums[values->count - 1]);
	}
}
