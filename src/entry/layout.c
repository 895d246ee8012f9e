/*
 * layout.c
 *	  Applies the kinds' operations to every field of an entry.
 *
 * The tree and the maintenance code deal in whole entries, and a kind knows
 * only its own summary.  The functions here stand between them: each finds the
 * fields concerned, and calls their kinds.
 */
#include "postgres.h"

#include "compat.h"
#include "entry/layout.h"

/* The size of the hash table that recognizes a page's repeated strings. */
#define SEEN_STRINGS 64

/*
 * Records that the field with this number is the column's next.  "layouts" are
 * those of the leaves and of the inner pages.  The row count has no column.
 */
void
zm_column_note_field(ZmColumn *column, const ZmLayout *layouts,
					 int field_number)
{
	const ZmField *field = &layouts[0].fields[field_number];

	if (column == NULL)
		return;
	if (column->nfields++ == 0)
	{
		column->first_field = field_number;
		column->leaf_fields = field;
	}
	Assert(field_number == column->first_field + column->nfields - 1);
	column->leaves_only |= layouts[1].fields[field_number].width == 0;
	if (field->kind->capped)
	{
		column->bound_bytes = field->params[0];
		column->bound_capacity = zm_bound_capacity(column, column->bound_bytes);
	}
}

/* The column's field that has its sum, or NULL. */
const ZmField *
zm_sum_field(const ZmLayout *layout, const ZmColumn *column)
{
	for (int i = 0; i < column->nfields; i++)
	{
		if (column->leaf_fields[i].kind->sum != NULL)
			return &layout->fields[column->first_field + i];
	}
	return NULL;
}

/* The column's field that knows where in a zone its keys are, or NULL. */
const ZmField *
zm_parts_field(const ZmLayout *layout, const ZmColumn *column)
{
	for (int i = 0; i < column->nfields; i++)
	{
		if (column->leaf_fields[i].kind->skip_to_key != NULL)
			return &layout->fields[column->first_field + i];
	}
	return NULL;
}

/* Allocates room for max_rows values of each column. */
void
zm_new_rows_init(ZmNewRows *rows, int ncolumns, int max_rows)
{
	ZmKey *keys = palloc(sizeof(ZmKey) * ncolumns * max_rows);
	Datum *datums = palloc(sizeof(Datum) * ncolumns * max_rows);

	Assert(ncolumns > 0 && ncolumns <= INDEX_MAX_KEYS);
	for (int i = 0; i < ncolumns; i++)
	{
		rows->columns[i].keys = keys + i * max_rows;
		rows->columns[i].datums = datums + i * max_rows;
		rows->columns[i].lead = 0;
		rows->columns[i].loosely = false;
	}
}

/* Empties the rows, for those of a page in the given part of its zone. */
void
zm_new_rows_reset(ZmNewRows *rows, int ncolumns, ZmParts part)
{
	for (int i = 0; i < ncolumns; i++)
	{
		rows->columns[i].part = part;
		rows->columns[i].nrows = 0;
		rows->columns[i].nnulls = 0;
		rows->columns[i].count = 0;
		rows->columns[i].characters = (ZmCharacters){.min = PG_UINT32_MAX};
	}
}

/*
 * Returns a value that has no key in the form that the kinds take.  The
 * characters of a collated string are noted in "values".
 */
Datum
zm_new_rows_prepare(ZmValues *values, const ZmColumn *column, Datum value)
{
	ZmCharacters *all = &values->characters;
	ZmCharacters these;
	ZmBound string;

	if (!zm_column_reads_values(column))
		return value;
	value = zm_column_detoast(column, value);
	if (column->order != ZM_ORDER_COLLATED)
		return value;

	string = zm_bound_of_string(column->string, value);
	if (zm_characters_of(string.data, string.len, &these))
		*all =
			(ZmCharacters){Min(all->min, these.min), Max(all->max, these.max),
						   all->classes | these.classes};
	return value;
}

/* Is this the string that was last seen with its hash?  If not, it becomes that. */
static inline bool
is_repeat(const char **seen, const char *string)
{
	const uint8 *data = (const uint8 *) VARDATA_ANY(string);
	Size len = VARSIZE_ANY_EXHDR(string);
	const char **place;

	if (len == 0)
		return false;
	place = &seen[(len + 3 * data[0] + 5 * data[len / 2] + 7 * data[len - 1]) %
				  SEEN_STRINGS];
	if (*place != NULL && VARSIZE_ANY_EXHDR(*place) == len &&
		memcmp(VARDATA_ANY(*place), data, len) == 0)
		return true;
	*place = string;
	return false;
}

static pg_attribute_always_inline void
append_keys(ZmValues *values, ZmKeyType type, const Datum *datums,
			const bool *nulls, int count)
{
	ZmValues to = *values;

	for (int i = 0; i < count; i++)
	{
		if (nulls[i])
			continue;
		to.keys[to.count] = zm_key_of_datum(type, datums[i]);
		to.datums[to.count++] = datums[i];
	}
	values->nrows += count;
	values->nnulls += count - (to.count - values->count);
	values->count = to.count;
}

/* Adds one column of many rows.  No value may be compressed or external. */
void
zm_new_rows_append_many(ZmNewRows *rows, const ZmColumn *column,
						const Datum *datums, const bool *nulls, int count)
{
	ZmValues *values = &rows->columns[column->number];

	if (column->order != ZM_ORDER_KEY)
	{
		bool skips_repeats = column->string != ZM_STRING_NONE &&
							 column->type.len == -1 &&
							 column->class_kind == NULL;
		const char *seen[SEEN_STRINGS] = {0};

		for (int i = 0; i < count; i++)
		{
			if (skips_repeats && !nulls[i] &&
				is_repeat(seen, DatumGetPointer(datums[i])))
				values->nrows++;
			else
				zm_new_rows_append(rows, column, datums[i], nulls[i]);
		}
	}
	else if (column->type.key == ZM_KEY_INT64)
		append_keys(values, ZM_KEY_INT64, datums, nulls, count);
	else
		append_keys(values, column->type.key, datums, nulls, count);
}

/* Copies all of an entry's summaries, and leaves the target's header alone. */
void
zm_entry_copy_fields(const ZmLayout *layout, char *entry, const char *from)
{
	memcpy(entry + layout->header_size, from + layout->header_size,
		   layout->width - layout->header_size);
}

/* The row count is the same in every column. */
static inline const ZmValues *
values_for(const ZmField *field, const ZmNewRows *rows)
{
	return &rows->columns[field->column ? field->column->number : 0];
}

/* Adds rows to an entry that is being computed from its zone. */
void
zm_entry_add(const ZmLayout *layout, char *entry, const ZmNewRows *rows)
{
	for (int i = 0; i < layout->nfields; i++)
	{
		const ZmField *field = &layout->fields[i];

		if (field->width > 0)
			field->kind->add(field, entry + field->offset,
							 values_for(field, rows));
	}
}

static inline void
widen_field(const ZmField *field, char *entry, const ZmValues *value)
{
	if (field->kind->widen != NULL && field->width > 0)
		field->kind->widen(field, entry + field->offset, value);
}

/* Makes the entry valid for one more row, and unseals it. */
void
zm_entry_widen(const ZmLayout *layout, char *entry, const ZmNewRows *row)
{
	const ZmField *end = layout->fields + layout->nfields;

	if (zm_entry_state(entry) != ZM_UNSEALED || zm_entry_flags(entry) != 0)
		zm_entry_transition(entry, ZM_ON_WRITE, 0);
	if (zm_entry_rows(layout, entry) == 0)
		widen_field(layout->fields, entry, row->columns);

	/* A NULL concerns a column's first field, and a value all the others. */
	for (const ZmField *field = layout->fields + 1; field < end;)
	{
		const ZmValues *value = &row->columns[field->column->number];
		const ZmField *next = field + field->column->nfields;

		if (value->nnulls > 0)
			widen_field(field, entry, value);
		else
		{
			while (++field < next)
				widen_field(field, entry, value);
		}
		field = next;
	}
}

/*
 * The same, but leaves the entry wider than the row needs where that will spare the next
 * rows a change.  If "guess_leads", a key that comes with no lead may be given one.
 */
void
zm_entry_widen_loosely(const ZmLayout *layout, char *entry,
					   const ZmNewRows *row, bool guess_leads)
{
	ZmNewRows loose;

	for (int i = 1; i < layout->nfields; i++)
	{
		const ZmField *field = &layout->fields[i];
		ZmValues *value = &loose.columns[field->column->number];

		if (i == field->column->first_field)
		{
			*value = row->columns[field->column->number];
			value->loosely = true;
		}
		if (guess_leads && field->kind->guess_lead != NULL &&
			value->count > 0 && value->lead == 0)
			value->lead = field->kind->guess_lead(field, entry + field->offset,
												  value->keys[0]);
	}
	zm_entry_widen(layout, entry, &loose);
}

/*
 * Completes a recomputed entry from the old one.  "unread" has a bit set for
 * each column of which some values were not read.
 */
void
zm_entry_keep(const ZmLayout *layout, char *entry, const char *old,
			  uint32 unread)
{
	for (int i = 1; i < layout->nfields; i++)
	{
		const ZmField *field = &layout->fields[i];

		if (field->kind->keep != NULL)
			field->kind->keep(field, entry + field->offset, old + field->offset,
							  (unread >> field->column->number) & 1);
	}
}

/*
 * Sets an inner entry's summaries to cover all its children, none of which may
 * be open.  "old" is NULL, or the valid entry that this one replaces.
 */
void
zm_entry_merge(const ZmLayout *layout, char *entry,
			   const ZmLayout *child_layout, const char *children, int count,
			   const char *old)
{
	memset(entry + layout->header_size, 0, layout->width - layout->header_size);
	for (int i = 0; i < layout->nfields; i++)
	{
		const ZmField *field = &layout->fields[i];
		ZmSummaries summaries =
			zm_layout_summaries(child_layout, i, children, count);

		if (field->width > 0)
			field->kind->merge(field, entry + field->offset, &summaries,
							   old ? old + field->offset : NULL);
	}
}

/*
 * Gives a limit, perhaps unknown, that none of the column's values under the
 * entry lies beyond.  Returns false if there is nothing but NULLs.
 */
bool
zm_entry_limit(const ZmLayout *layout, const char *entry,
			   const ZmColumn *column, ZmSide side, ZmLimit *limit)
{
	*limit = (ZmLimit){.bound = zm_unknown_bound};
	if (zm_entry_state(entry) == ZM_OPEN)
		return true;

	for (int i = 1; i < column->nfields; i++)
	{
		const ZmField *field = &layout->fields[column->first_field + i];

		if (field->kind->limit != NULL)
			return field->kind->limit(field, entry + field->offset, side,
									  limit);
	}
	return zm_entry_state(entry) != ZM_SEALED ||
		   zm_entry_nulls(layout, entry, column) < zm_entry_rows(layout, entry);
}

/*
 * Says whether the column's bounds in the entry are usable under the given
 * collation versions.
 */
ZmBoundsStatus
zm_entry_bounds_status(const ZmLayout *layout, const char *entry,
					   const ZmColumn *column, const ZmVersions *versions)
{
	for (int i = 0; i < column->nfields; i++)
	{
		const ZmField *field = &layout->fields[column->first_field + i];

		if (field->kind->bounds_status != NULL)
			return field->kind->bounds_status(field, entry + field->offset,
											  versions);
	}
	return ZM_BOUNDS_UNNEEDED;
}

/* Would any of the entry's summaries gain from reading its zone again? */
bool
zm_entry_is_outdated(const ZmLayout *layout, const char *entry)
{
	for (int i = 0; i < layout->nfields; i++)
	{
		const ZmField *field = &layout->fields[i];

		if (field->kind->is_outdated != NULL &&
			field->kind->is_outdated(field, entry + field->offset))
			return true;
	}
	return false;
}

/* Appends one JSON object with all that the entry says of the column. */
void
zm_entry_print_column(const ZmLayout *layout, const char *entry,
					  const ZmColumn *column, StringInfo json)
{
	int start = json->len;

	for (int i = 0; i < column->nfields; i++)
	{
		const ZmField *field = &layout->fields[column->first_field + i];

		field->kind->print(field, entry + field->offset,
						   zm_entry_state(entry) == ZM_SEALED, json);
	}

	/* The NULL count always prints, so there is a first comma to replace. */
	json->data[start] = '{';
	appendStringInfoChar(json, '}');
}
