/*
 * layout.c
 *	  Applies the kinds' operations to every field of an entry.
 */
#include "postgres.h"

#include "summary/layout.h"

/* NULL if the column has no field of this kind at the layout's level. */
const ZmField *
zm_layout_find(const ZmLayout *layout, const ZmColumn *column,
			   const ZmKind *kind)
{
	for (int i = 0; i < column->nfields; i++)
	{
		const ZmField *field = &layout->fields[column->first_field + i];

		if (field->kind == kind && field->width > 0)
			return field;
	}
	return NULL;
}

void
zm_batch_init(ZmBatch *batch, int ncolumns, int max_rows)
{
	ZmKey *keys = palloc(sizeof(ZmKey) * ncolumns * max_rows);
	Datum *datums = palloc(sizeof(Datum) * ncolumns * max_rows);

	for (int i = 0; i < ncolumns; i++)
	{
		batch->columns[i].keys = keys + i * max_rows;
		batch->columns[i].datums = datums + i * max_rows;
	}
	zm_batch_reset(batch, ncolumns);
}

void
zm_batch_reset(ZmBatch *batch, int ncolumns)
{
	batch->unread = 0;
	for (int i = 0; i < ncolumns; i++)
	{
		batch->columns[i].nrows = 0;
		batch->columns[i].nnulls = 0;
		batch->columns[i].count = 0;
	}
}

/* Empties the fields, and leaves the header. */
void
zm_entry_clear(const ZmLayout *layout, char *entry)
{
	memset(entry + layout->header_size, 0, layout->width - layout->header_size);
}

void
zm_entry_copy_fields(const ZmLayout *layout, char *entry, const char *from)
{
	memcpy(entry + layout->header_size, from + layout->header_size,
		   layout->width - layout->header_size);
}

/* The row count is the same in every column. */
static inline const ZmValues *
values_for(const ZmField *field, const ZmBatch *batch)
{
	return &batch->columns[field->column ? field->column->number : 0];
}

void
zm_entry_add(const ZmLayout *layout, char *entry, const ZmBatch *batch)
{
	for (int i = 0; i < layout->nfields; i++)
	{
		const ZmField *field = &layout->fields[i];

		if (field->width > 0)
			field->kind->add(field, entry + field->offset,
							 values_for(field, batch));
	}
}

/* Makes the entry valid for one more row, and unseals it. */
void
zm_entry_widen(const ZmLayout *layout, char *entry, const ZmBatch *row)
{
	zm_entry_transition(entry, ZM_ON_WRITE, 0);
	for (int i = 0; i < layout->nfields; i++)
	{
		const ZmField *field = &layout->fields[i];

		if (field->kind->widen != NULL && field->width > 0)
			field->kind->widen(field, entry + field->offset,
							   values_for(field, row));
	}
}

/* Makes a recomputed entry valid for unread values in these columns. */
void
zm_entry_keep(const ZmLayout *layout, char *entry, const char *old,
			  uint32 columns)
{
	for (int i = 1; i < layout->nfields; i++)
	{
		const ZmField *field = &layout->fields[i];

		if (field->kind->keep != NULL &&
			(columns & ((uint32) 1 << field->column->number)) != 0)
			field->kind->keep(field, entry + field->offset,
							  old + field->offset);
	}
}

/* Sets the fields of an inner entry.  No child may be open. */
void
zm_entry_merge(const ZmLayout *layout, char *entry,
			   const ZmLayout *child_layout, const char *children, int count)
{
	zm_entry_clear(layout, entry);
	for (int i = 0; i < layout->nfields; i++)
	{
		const ZmField *field = &layout->fields[i];
		ZmStates states = zm_layout_states(child_layout, i, children, count);

		if (field->width > 0)
			field->kind->merge(field, entry + field->offset, &states);
	}
}

/* False if the entry, sealed or not, has nothing but NULLs in the column. */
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

/* The limit must be known. */
Datum
zm_limit_to_datum(const ZmColumn *column, const ZmLimit *limit)
{
	if (column->order == ZM_ORDER_KEY)
		return zm_key_to_datum(column->type.key, limit->key);
	return zm_bound_to_datum(column, &limit->bound);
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
