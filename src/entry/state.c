/*
 * state.c
 *	  The one place where an entry's state changes.
 *
 * The table has a row for each event, and gives the state that follows from
 * each state before it.
 */
#include "postgres.h"

#include "types/bound.h"
#include "entry/state.h"

#define U ZM_UNSEALED
#define M ZM_SEALING
#define S ZM_SEALED
#define N ZM_NARROWED
#define O ZM_OPEN
#define X (-1) /* cannot happen on a sound page */

/* clang-format off */
static const int8 transitions[ZM_NEVENTS][ZM_NSTATES] = {
	/*				from:  U  M  S  N  O */
	[ZM_ON_WRITE] =		{U, U, U, U, O},
	[ZM_ON_MARK] =		{M, M, M, M, X},
	[ZM_ON_SEAL] =		{S, S, S, X, X},
	[ZM_ON_NARROW] =	{N, N, X, X, X},
	[ZM_ON_GIVE_UP] =	{X, U, X, X, X},
	[ZM_ON_OPEN] =		{O, X, X, X, X},
	[ZM_ON_MERGE] =		{U, X, U, X, U},
	[ZM_ON_ROLL] =		{U, X, S, X, X},
};
/* clang-format on */

static void
check_state(ZmSealState state)
{
	if (state >= ZM_NSTATES)
		zm_summary_damaged("An entry has an unknown state.");
}

/*
 * Moves an entry to the state that follows the event, or reports damage if
 * there is none.  Flags describe the last recomputation, so every event
 * replaces them.
 */
void
zm_entry_transition(char *entry, ZmEvent event, uint8 flags)
{
	ZmSealState state = zm_entry_state(entry);

	check_state(state);
	if (transitions[event][state] == X)
		zm_summary_damaged("An entry is in a state that its level never has.");
	entry[offsetof(ZmEntryHeader, state)] = (char) transitions[event][state];
	entry[offsetof(ZmEntryHeader, flags)] = (char) flags;
}

/* A state's name, as users see it. */
const char *
zm_state_name(ZmSealState state)
{
	static const char *const names[ZM_NSTATES] = {
		[ZM_UNSEALED] = "unsealed", [ZM_SEALING] = "sealing",
		[ZM_SEALED] = "sealed",		[ZM_NARROWED] = "narrowed",
		[ZM_OPEN] = "open",
	};

	check_state(state);
	return names[state];
}
