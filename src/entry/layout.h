/*
 * layout.h
 *	  The fields of an entry, and the operations on a whole entry.
 *
 * An entry is a header and then one summary for each field.  For an index on
 * one int4 column, the fields are the row count, and the column's NULL count,
 * bounds, intervals and sum.  A layout says where in the entry each lies.
 */
#ifndef ZM_LAYOUT_H
#define ZM_LAYOUT_H

#include "entry/kind.h"
#include "entry/state.h"

/*
 * Leaves have one layout and all the levels above share another.  Both list
 * the same fields: the row count, then column by column with the NULL count
 * first.  Fields of unknown kinds are left out.
 */
typedef struct ZmLayout
{
	int width;
	int fanout;
	int header_size;
	int nfields;
	ZmField *fields;
} ZmLayout;

#define ZM_ENTRY_ALIGN 8

/* Some rows, column by column. */
typedef struct ZmNewRows
{
	ZmValues columns[INDEX_MAX_KEYS];
} ZmNewRows;

/* Room for one entry of any layout. */
typedef union ZmEntrySpace
{
	char data[BLCKSZ / 2];
	uint64 force_align;
} ZmEntrySpace;

/* The bytes before an entry's first summary. */
static inline int
zm_entry_header_size(bool leaf, bool has_stripes)
{
	return leaf ? (int) ZM_LEAF_HEADER_SIZE + has_stripes
				: (int) ZM_INNER_HEADER_SIZE;
}

/*
 * A summary's alignment: its kind's, unless the summary is narrower than that.
 */
static inline int
zm_field_align(const ZmField *field)
{
	return Max(Min(field->kind->align, field->width), 1);
}

/* The entry's row count.  Unless sealed, it only tells zero from nonzero. */
static inline uint64
zm_entry_rows(const ZmLayout *layout, const char *entry)
{
	return zm_count_in(&layout->fields[0], entry);
}

/* The column's NULL count.  Unless sealed, it only tells zero from nonzero. */
static inline uint64
zm_entry_nulls(const ZmLayout *layout, const char *entry,
			   const ZmColumn *column)
{
	return zm_count_in(&layout->fields[column->first_field], entry);
}

/* Does the entry say that no snapshot sees a row under it? */
static inline bool
zm_entry_is_empty(const ZmLayout *layout, const char *entry)
{
	return zm_entry_rows(layout, entry) == 0 &&
		   zm_entry_state(entry) != ZM_OPEN;
}

/* Does the entry describe its zone exactly?  An empty one does, though it is never sealed. */
static inline bool
zm_entry_is_exact(const ZmLayout *layout, const char *entry)
{
	return zm_entry_state(entry) == ZM_SEALED ||
		   (zm_entry_state(entry) == ZM_UNSEALED &&
			zm_entry_rows(layout, entry) == 0);
}

/* The summaries of the field with this number, in consecutive entries. */
static inline ZmSummaries
zm_layout_summaries(const ZmLayout *layout, int field, const char *entries,
					int count)
{
	Assert(field >= 0 && field < layout->nfields);
	return (ZmSummaries){
		.field = &layout->fields[field],
		.entries = entries,
		.stride = layout->width,
		.count = count,
	};
}

extern void zm_column_note_field(ZmColumn *column, const ZmLayout *layouts,
								 int field_number);
extern const ZmField *zm_sum_field(const ZmLayout *layout,
								   const ZmColumn *column);
extern const ZmField *zm_parts_field(const ZmLayout *layout,
									 const ZmColumn *column);
extern void zm_new_rows_init(ZmNewRows *rows, int ncolumns, int max_rows);
extern void zm_new_rows_reset(ZmNewRows *rows, int ncolumns, ZmParts part);
extern Datum zm_new_rows_prepare(ZmValues *values, const ZmColumn *column,
								 Datum value);
extern void zm_new_rows_append_many(ZmNewRows *rows, const ZmColumn *column,
									const Datum *datums, const bool *nulls,
									int count);
extern void zm_entry_copy_fields(const ZmLayout *layout, char *entry,
								 const char *from);
extern void zm_entry_add(const ZmLayout *layout, char *entry,
						 const ZmNewRows *rows);
extern void zm_entry_widen(const ZmLayout *layout, char *entry,
						   const ZmNewRows *row);
extern void zm_entry_widen_loosely(const ZmLayout *layout, char *entry,
								   const ZmNewRows *row, bool guess_leads);
extern void zm_entry_keep(const ZmLayout *layout, char *entry, const char *old,
						  uint32 unread);
extern void zm_entry_merge(const ZmLayout *layout, char *entry,
						   const ZmLayout *child_layout, const char *children,
						   int count, const char *old);
extern bool zm_entry_limit(const ZmLayout *layout, const char *entry,
						   const ZmColumn *column, ZmSide side, ZmLimit *limit);
extern ZmBoundsStatus zm_entry_bounds_status(const ZmLayout *layout,
											 const char *entry,
											 const ZmColumn *column,
											 const ZmVersions *versions);
extern bool zm_entry_is_outdated(const ZmLayout *layout, const char *entry);
extern void zm_entry_print_column(const ZmLayout *layout, const char *entry,
								  const ZmColumn *column, StringInfo json);

/* Adds one column of a row.  Detoasts into the current memory context. */
static inline void
zm_new_rows_append(ZmNewRows *rows, const ZmColumn *column, Datum value,
				   bool isnull)
{
	ZmValues *values = &rows->columns[column->number];

	values->nrows++;
	if (isnull)
	{
		values->nnulls++;
		return;
	}
	if (column->order == ZM_ORDER_KEY)
		values->keys[values->count] = zm_key_of_datum(column->type.key, value);
	else
		value = zm_new_rows_prepare(values, column, value);
	values->datums[values->count++] = value;
}

#endif /* ZM_LAYOUT_H */
