/*
 * cold.c
 *	  Empties the caches: the server's by a restart, and the kernel's file by
 *	  file, which needs no privilege and disturbs nothing else.
 */
#include "cold.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "db.h"
#include "tables.h"

/* Every session ends, with its prepared statements. */
void
restart_server(void)
{
	const char *command = getenv("BENCH_RESTART");

	db_close_sessions(0);
	if (command == NULL || system(command) != 0)
		fatal("could not restart the server");
	forget_warmth();
	db_use_session(0);
}

/* The kernel keeps a dirty page, so write those first. */
static void
evict_file(const char *path)
{
	int file = open(path, O_RDONLY);

	if (file < 0 || fdatasync(file) != 0 ||
		(errno = posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED)) != 0)
		fatal("could not evict %s: %s", path, strerror(errno));
	close(file);
}

/* Those of the current contender, with their indexes and maps. */
void
evict_tables(void)
{
	static const char sql[] = "SELECT path FROM bench.files";
	PGresult *files = db_checked(PQexec(db, sql), sql);

	for (int i = 0; i < PQntuples(files); i++)
		evict_file(PQgetvalue(files, i, 0));
	PQclear(files);
}
