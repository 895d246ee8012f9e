/*
 * script.h
 *	  The steps of a migration, as they are collected.
 */
#ifndef ZM_SCRIPT_H
#define ZM_SCRIPT_H

#include "advice/definition.h"

/* All the steps of a phase come before any of the next. */
typedef enum ZmPhase
{
	ZM_BUILDING,
	ZM_VACUUMING,
	ZM_DROPPING,
	ZM_KEEPING, /* these have no statement */
} ZmPhase;

#define ZM_PHASES (ZM_KEEPING + 1)

typedef struct ZmStep
{
	const char *statement;
	const char *reason;
} ZmStep;

/* An index that exists once the steps so far have run. */
typedef struct ZmBuilt
{
	Oid table;
	const char *name;	/* as the steps so far leave it */
	Oid existing;		/* invalid unless it exists already */
	const char *clause; /* NULL unless a build has been asked for */
	bool unique;
	const char *
		former_name; /* NULL unless it has taken that of a key which it replaced */
	char *comment;	  /* as the steps so far leave it, or NULL */
	List *partitions; /* of ZmBuilt, one level down */
} ZmBuilt;

typedef struct ZmScript
{
	Oid schema;				 /* the extension's */
	const char *search_path; /* the session's */
	List *steps[ZM_PHASES];
	List *built; /* each ZmBuilt that a step makes or relies on */
	List *
		with_totals; /* the tables that get a zonemap for totals, with their partitions */
} ZmScript;

/* script.c */
extern void zm_add_step(ZmScript *script, ZmPhase phase, const char *statement,
						const char *reason);
extern void zm_add_guarded_step(ZmScript *script, ZmPhase phase, Relation table,
								List *needs, const char *statements,
								const char *reason);
extern char *zm_check_of_index(const char *name, const char *test,
							   const char *complaint);
extern void zm_add_drops(ZmScript *script, Relation table, List *indexes,
						 List *needs, const char *first, const char *reason);
extern void zm_add_drop_of_invalid(ZmScript *script, Relation table, Oid index);
extern void zm_keep(ZmScript *script, Oid index, const char *reason);
extern char *zm_name_of(Oid relation);
extern char *zm_names_of(List *relations);

/* building.c */
extern ZmBuilt *zm_existing_index(ZmScript *script, Oid index);
extern ZmBuilt *zm_add_build(ZmScript *script, const ZmDefinition *definition,
							 const char *name, const char *reason);

#endif /* ZM_SCRIPT_H */
