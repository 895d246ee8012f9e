/*
 * clients.c
 *	  Shares the executions of a write among concurrent sessions.
 *
 * A client that is free takes the next key, so rows arrive nearly in order, as
 * they do from an application's workers.
 */
#include "clients.h"

#include <errno.h>
#include <poll.h>
#include <string.h>

#include "db.h"
#include "tables.h"

#define FIRST_SESSION MAX_CONTENDERS

_Static_assert(FIRST_SESSION + MAX_CLIENTS <= MAX_SESSIONS, "too few sessions");

static void
use_client(int client)
{
	db_use_session(FIRST_SESSION + client);
}

void
prepare_clients(const Suite *suite, const Work *work, int contender,
				const Keys *keys)
{
	for (int client = 0; client < work->clients; client++)
	{
		use_client(client);
		use_schema(suite, contender);
		prepare_statement(work, contender, keys);
	}
}

/* Runs every key.  Returns the elapsed time, divided by their number. */
double
run_clients(const Suite *suite, const Work *work, int contender,
			const Keys *keys, Answer *answers)
{
	struct pollfd sockets[MAX_CLIENTS];
	int running[MAX_CLIENTS]; /* each client's key, or -1 */
	int sent = 0;
	int done = 0;
	double start;

	for (int client = 0; client < work->clients; client++)
	{
		use_client(client);
		use_schema(suite, contender);
		sockets[client] = (struct pollfd){.fd = PQsocket(db), .events = POLLIN};
		running[client] = -1;
	}

	for (start = now_ms();;)
	{
		for (int client = 0; client < work->clients; client++)
		{
			use_client(client);
			if (sockets[client].revents != 0 && running[client] >= 0)
			{
				answers[running[client]] =
					answer_of(receive_answer(work), NULL);
				running[client] = -1;
				done++;
			}
			if (running[client] < 0 && sent < keys->count)
				send_statement(contender, keys, running[client] = sent++);
		}
		if (done == keys->count)
			return (now_ms() - start) / done;
		if (poll(sockets, (nfds_t) work->clients, -1) < 0)
			fatal("could not wait for the server: %s", strerror(errno));
	}
}

void
dismiss_clients(void)
{
	db_close_sessions(FIRST_SESSION);
}
