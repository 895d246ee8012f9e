/*
 * design.c
 *	  Chooses the fields for some columns, and places them in an entry.
 */
#include "postgres.h"

#include "summary/layout.h"

static void
choose_fields(ZmLayout *layouts, ZmColumn *column, const ZmChoice *choice)
{
	for (int i = 0; i < zm_nkinds; i++)
	{
		ZmField field = {.kind = zm_kinds[i], .column = column};

		/* A column with a filter is taken to have no order worth keeping. */
		if ((column != NULL && column->hash != NULL &&
			 field.kind->needs_order) ||
			!field.kind->choose(column, choice, field.params))
			continue;

		zm_column_note_field(column, &field, layouts[0].nfields);
		for (int level = 0; level < 2; level++)
		{
			field.leaf = level == 0;
			field.width = field.kind->width(&field);
			layouts[level].fields[layouts[level].nfields++] = field;
		}
	}
}

/* The least aligned fields go first, which leaves the least padding. */
static void
place_fields(ZmLayout *layout)
{
	int end = layout->header_size;

	for (int align = 1; align <= ZM_ENTRY_ALIGN; align *= 2)
	{
		for (int i = 0; i < layout->nfields; i++)
		{
			ZmField *field = &layout->fields[i];

			if (zm_field_align(field) != align)
				continue;
			field->offset = (int) TYPEALIGN(align, end);
			end = field->offset + field->width;
		}
	}
	layout->width =
		Max((int) TYPEALIGN(ZM_ENTRY_ALIGN, end), ZM_MIN_ENTRY_WIDTH);
}

/* Tells a column, if any, of its next field, which is at this position. */
void
zm_column_note_field(ZmColumn *column, const ZmField *field, int position)
{
	if (column == NULL)
		return;
	if (column->nfields++ == 0)
		column->first_field = position;
	if (field->kind->capped)
	{
		column->bound_bytes = field->params[0];
		column->bound_capacity = zm_bound_capacity(column, column->bound_bytes);
	}
}

/* Fills in the leaf and the inner layout, but for their fan-out. */
void
zm_design_layouts(ZmLayout *layouts, ZmColumn *columns, const ZmChoice *choices,
				  int ncolumns)
{
	for (int level = 0; level < 2; level++)
		layouts[level] = (ZmLayout){
			.header_size = zm_entry_header_size(level == 0),
			.fields = palloc(sizeof(ZmField) * zm_nkinds * (ncolumns + 1))};

	choose_fields(layouts, NULL, choices);
	for (int i = 0; i < ncolumns; i++)
		choose_fields(layouts, &columns[i], &choices[i]);
	place_fields(&layouts[0]);
	place_fields(&layouts[1]);
}
