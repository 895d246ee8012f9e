/*
 * choose_fields.c
 *	  Chooses the fields for some columns, and places them in an entry.
 *
 * Each kind is asked whether it wants a field for each column.  The answers
 * are stored with the index, so a later release that chooses otherwise still
 * reads it.
 */
#include "postgres.h"

#include "kinds/built_in.h"
#include "kinds/kinds.h"

static void
choose_fields(ZmLayout *layouts, ZmColumn *column, const ZmChoice *choice)
{
	List *kinds = zm_candidate_kinds(column);
	ListCell *cell;

	foreach(cell, kinds)
	{
		ZmField field = {.kind = lfirst(cell), .column = column};

		if (!field.kind->choose(column, choice, field.params))
			continue;
		for (int level = 0; level < 2; level++)
		{
			field.leaf = level == 0;
			field.width = field.kind->width(&field);
			layouts[level].fields[layouts[level].nfields++] = field;
		}
		zm_column_note_field(column, layouts, layouts[0].nfields - 1);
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

/*
 * Chooses a new index's fields, and fills in the leaf and the inner layout
 * except for their fan-out.  There is one ZmChoice for each column.
 */
void
zm_choose_layouts(ZmLayout *layouts, ZmColumn *columns, const ZmChoice *choices,
				  int ncolumns, bool has_stripes)
{
	int most = list_length(zm_candidate_kinds(NULL)) + 1;

	for (int level = 0; level < 2; level++)
		layouts[level] = (ZmLayout){
			.header_size = zm_entry_header_size(level == 0, has_stripes),
			.fields = palloc(sizeof(ZmField) * most * (ncolumns + 1))};

	choose_fields(layouts, NULL, choices);
	for (int i = 0; i < ncolumns; i++)
		choose_fields(layouts, &columns[i], &choices[i]);
	place_fields(&layouts[0]);
	place_fields(&layouts[1]);
}
