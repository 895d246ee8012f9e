/*
 * registry.c
 *	  The collation versions that have written to an index.
 *
 * Collated bounds hold only under the version of the collation that made them,
 * so they carry its id.  The registry says which version each id stands for.
 *
 * Each collation that has versions gets one page, made with the index.  The
 * pages change with no invalidation, so they are read whenever the index is
 * opened.  A view that goes out of date is harmless: ids are never reused, a
 * reader ignores the tagged pairs whose ids it does not know, and a writer
 * erases them.
 */
#include "postgres.h"

#include "storage/page.h"
#include "storage/registry.h"
#include "storage/wal.h"

StaticAssertDecl(sizeof(ZmRegistry) <= ZM_CONTENTS_SIZE,
				 "the collation versions must fit on a page");

/* Is this the first collated column with its collation? */
static bool
starts_page(const ZmColumn *columns, int number)
{
	/* Its collation can change under the index, so it shares with no other. */
	if (columns[number].included)
		return columns[number].has_registry;
	if (columns[number].order != ZM_ORDER_COLLATED)
		return false;
	for (int i = 0; i < number; i++)
	{
		if (columns[i].order == ZM_ORDER_COLLATED &&
			columns[i].collation == columns[number].collation)
			return false;
	}
	return true;
}

/* Returns how many registry pages these columns need: one for each collation. */
int
zm_registry_pages(const ZmColumn *columns, int ncolumns)
{
	int pages = 0;

	for (int i = 0; i < ncolumns; i++)
		pages += starts_page(columns, i);
	return pages;
}

/* Returns the registry page of a collated column, counted from 0. */
int
zm_registry_page_of(const ZmColumn *columns, const ZmColumn *column)
{
	int first = column->included ? column->number : 0;

	Assert(column->order == ZM_ORDER_COLLATED);
	while (columns[first].order != ZM_ORDER_COLLATED ||
		   columns[first].collation != column->collation)
		first++;
	return zm_registry_pages(columns, first);
}

static Buffer
lock_registry(const ZmIndex *index, int page, bool exclusive,
			  ZmRegistry **registry)
{
	BlockNumber block = index->first_registry + page;
	Buffer buffer =
		zm_read_page(index->rel, block, ZM_PAGE_REGISTRY, exclusive);

	*registry = (ZmRegistry *) PageGetContents(BufferGetPage(buffer));
	if ((*registry)->count > ZM_MAX_VERSIONS)
		zm_corrupt(index->rel, block, "There are too many collation versions.");
	return buffer;
}

/*
 * Copies a registry page's counters, and those of its records that are in use.
 */
void
zm_registry_read(const ZmIndex *index, int page, ZmRegistry *registry)
{
	ZmRegistry *stored;
	Buffer buffer = lock_registry(index, page, false, &stored);

	memcpy(registry, stored,
		   offsetof(ZmRegistry, records) +
			   sizeof(ZmVersionRecord) * stored->count);
	UnlockReleaseBuffer(buffer);
}

static const ZmVersionRecord *
find_record(const ZmRegistry *registry, const uint8 *identity)
{
	for (uint32 i = 0; i < registry->count; i++)
	{
		if (memcmp(registry->records[i].identity, identity,
				   ZM_IDENTITY_BYTES) == 0)
			return &registry->records[i];
	}
	return NULL;
}

/*
 * Fills in "versions" as the version with this identity sees the registry: its
 * own id, and the sets of characters on whose order it agrees with each other
 * version.
 *
 * The identity is a registered one, or else that of "collation".  Digests are
 * computed only in that last case, and only if there is another version to
 * compare with.
 */
void
zm_registry_view(const ZmRegistry *registry, const uint8 *identity,
				 const ZmCollation *collation, ZmVersions *versions)
{
	const ZmVersionRecord *own = find_record(registry, identity);

	versions->collation = collation;
	versions->running = own != NULL ? own->id : ZM_NO_VERSION;
	versions->nothers = 0;
	for (uint32 i = 0; i < registry->count; i++)
	{
		const ZmVersionRecord *other = &registry->records[i];

		if (other == own)
			continue;
		versions->others[versions->nothers].id = other->id;
		versions->others[versions->nothers++].sets = zm_digests_agree(
			own != NULL ? &own->digests : zm_collation_digests(collation),
			&other->digests);
	}
}

/* Gives each collated column its view of the registry as it is now. */
void
zm_registry_load(ZmIndex *index)
{
	for (int i = 0; i < index->ncolumns; i++)
	{
		ZmColumn *column = &index->columns[i];
		const ZmCollation *collation;
		ZmRegistry registry;

		if (column->order != ZM_ORDER_COLLATED)
			continue;
		collation = zm_collation_lookup(column->collation);
		zm_registry_read(index, zm_registry_page_of(index->columns, column),
						 &registry);
		column->versions = palloc(sizeof(ZmVersions));
		zm_registry_view(&registry, collation->identity, collation,
						 column->versions);
	}
}

/* Registers the column's running version, unless another backend just has. */
static void
enroll(const ZmIndex *index, const ZmColumn *column)
{
	const ZmCollation *collation = column->versions->collation;
	int page = zm_registry_page_of(index->columns, column);
	int npages = zm_registry_pages(index->columns, index->ncolumns);
	const ZmDigests *digests = zm_collation_digests(collation);
	ZmRegistry *stored;
	Buffer buffer = lock_registry(index, page, true, &stored);
	ZmRegistry registry = *stored;

	if (find_record(stored, collation->identity) == NULL &&
		stored->count < ZM_MAX_VERSIONS &&
		stored->issued < (uint32) (PG_INT32_MAX / npages))
	{
		ZmVersionRecord *record = &registry.records[registry.count++];

		/*
		 * Ids must be unique in the index, so the pages take turns: of two
		 * pages, one issues 1, 3, 5 and the other 2, 4, 6.
		 */
		record->id = registry.issued++ * npages + page + 1;
		record->provider = collation->provider;
		memcpy(record->identity, collation->identity, ZM_IDENTITY_BYTES);
		memcpy(record->library, collation->library, ZM_LIBRARY_BYTES);
		record->digests = *digests;
		zm_write(index->logged, buffer, stored, &registry, sizeof(registry));
	}
	UnlockReleaseBuffer(buffer);
	zm_registry_view(&registry, collation->identity, collation,
					 column->versions);
}

/*
 * Registers the running versions, before a write.  One that finds no room, or
 * that could not be identified, writes no bounds of its own.
 */
void
zm_registry_enroll(ZmIndex *index)
{
	for (int i = 0; i < index->ncolumns; i++)
	{
		const ZmVersions *versions = index->columns[i].versions;

		if (versions != NULL && versions->running == ZM_NO_VERSION &&
			versions->collation->identified &&
			versions->nothers < ZM_MAX_VERSIONS)
			enroll(index, &index->columns[i]);
	}
}

/*
 * Removes a version, and returns whether it was there.  Tagged pairs that carry
 * its id are ignored from now on, and are free for the next write.
 */
bool
zm_registry_drop(const ZmIndex *index, ZmVersionId id)
{
	int npages = zm_registry_pages(index->columns, index->ncolumns);
	ZmRegistry registry = {0};
	ZmRegistry *stored;
	Buffer buffer;
	bool found;

	if (npages == 0 || id == ZM_NO_VERSION)
		return false;

	buffer = lock_registry(index, (int) ((id - 1) % npages), true, &stored);
	registry.issued = stored->issued;
	for (uint32 i = 0; i < stored->count; i++)
	{
		if (stored->records[i].id != id)
			registry.records[registry.count++] = stored->records[i];
	}
	found = registry.count < stored->count;
	zm_write(index->logged, buffer, stored, &registry, sizeof(registry));
	UnlockReleaseBuffer(buffer);
	return found;
}
