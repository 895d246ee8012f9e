/*
 * lineage.c
 *	  Records in a zonemap's comment which B-trees it replaced, so that the way back can restore them.
 *
 * A comment survives a dump and a REINDEX.  The record is its end, and has each B-tree's name and
 * shape.  A shape lists the B-tree's columns by their places in the zonemap, so renaming one does no
 * harm.  A key column has its options from pg_index after a colon.  So (a, b DESC) INCLUDE (d), in a
 * zonemap on (a) INCLUDE (b, c, d), is:
 *
 *	Replaces B-trees: its_name, 1:0/2:3/4
 *
 * The table's owner can write any comment, and a superuser may run the way back.  That is why the
 * record holds no SQL.  One that makes no sense is passed over.
 */
#include "postgres.h"

#include <ctype.h>

#include "catalog/pg_class.h"
#include "catalog/pg_index.h"
#include "commands/comment.h"
#include "utils/builtins.h"
#include "utils/varlena.h"

#include "migration/lineage.h"

#define HEADING "Replaces B-trees: "

/* The names and shapes in a comment, in turn.  The comment may be NULL. */
static List *
items_in(const char *comment)
{
	const char *record = comment != NULL ? strstr(comment, HEADING) : NULL;
	List *items;

	if (record == NULL ||
		!SplitGUCList(pstrdup(record + strlen(HEADING)), ',', &items) ||
		list_length(items) % 2 != 0)
		return NIL;
	return items;
}

static char *
shape_of(const ZmDefinition *btree, const ZmDefinition *zonemap)
{
	StringInfo shape = makeStringInfo();
	int common = zm_common_keys(btree, zonemap);

	for (int i = 0; i < btree->ncolumns; i++)
	{
		int place = i < common ? i
							   : zm_place_of_attribute(zonemap,
													   btree->columns[i].attno);

		appendStringInfo(shape, "%s%d", i > 0 ? "/" : "", place + 1);
		if (i < btree->nkeys)
			appendStringInfo(shape, ":%d", btree->columns[i].options);
	}
	return shape->data;
}

/* Returns the zonemap's comment with one more B-tree in its record.  The comment may be NULL. */
char *
zm_record_ancestor(char *comment, const ZmDefinition *zonemap,
				   const ZmAncestor *ancestor)
{
	const char *shape = shape_of(&ancestor->definition, zonemap);
	const char *entry =
		psprintf("%s, %s", quote_identifier(ancestor->name), shape);
	List *items = items_in(comment);

	for (int i = 1; i < list_length(items); i += 2)
	{
		if (strcmp(list_nth(items, i), shape) == 0)
			return comment;
	}
	if (items != NIL)
		return psprintf("%s, %s", comment, entry);
	return comment != NULL ? psprintf("%s\n" HEADING "%s", comment, entry)
						   : psprintf(HEADING "%s", entry);
}

/* Reads a number and steps over it.  Returns -1 if there is none from 0 to "most". */
static int
read_number(char **text, int most)
{
	long number =
		isdigit((unsigned char) **text) ? strtol(*text, text, 10) : -1;

	return number <= most ? (int) number : -1;
}

/* Returns false if the shape is not that of a B-tree on some of the zonemap's columns. */
static bool
read_shape(char *shape, const ZmDefinition *zonemap, ZmDefinition *btree)
{
	*btree = zm_key_prefix(zonemap, 0);
	for (;; shape++)
	{
		int place = read_number(&shape, zonemap->ncolumns) - 1;
		ZmIndexColumn column;

		if (place < 0 || btree->ncolumns == INDEX_MAX_KEYS)
			return false;
		column = zonemap->columns[place];
		if (*shape == ':')
		{
			shape++;
			column.options = (int16) read_number(
				&shape, INDOPTION_DESC | INDOPTION_NULLS_FIRST);
			if (column.options < 0 || !OidIsValid(column.opclass) ||
				btree->nkeys++ != btree->ncolumns)
				return false;
		}
		else if (column.expression != NULL)
			return false;
		btree->columns[btree->ncolumns++] = column;
		if (*shape != '/')
			return *shape == '\0' && btree->nkeys > 0;
	}
}

/* Returns a ZmAncestor for each B-tree in the record of a zonemap that exists. */
List *
zm_ancestors_of(const ZmDefinition *zonemap)
{
	List *items = items_in(GetComment(zonemap->source, RelationRelationId, 0));
	List *ancestors = NIL;

	for (int i = 0; i < list_length(items); i += 2)
	{
		ZmAncestor *ancestor = palloc(sizeof(ZmAncestor));

		ancestor->name = list_nth(items, i);
		if (ancestor->name[0] != '\0' && strlen(ancestor->name) < NAMEDATALEN &&
			read_shape(list_nth(items, i + 1), zonemap, &ancestor->definition))
			ancestors = lappend(ancestors, ancestor);
	}
	return ancestors;
}
