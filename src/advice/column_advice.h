/*
 * column_advice.h
 *	  Which index suits a column.
 */
#ifndef ZM_COLUMN_ADVICE_H
#define ZM_COLUMN_ADVICE_H

#include "advice/proposal.h"

typedef struct ZmColumnAdvice
{
	const char *pruning;
	Oid opclass; /* invalid if a zonemap does not suit */
	ZmForecast forecast;
	const char *remark;
	const char *statement; /* NULL if no index is known to suit */
} ZmColumnAdvice;

extern ZmColumnAdvice zm_advise_on_column(Relation table, List *members,
										  Form_pg_attribute attr);

#endif /* ZM_COLUMN_ADVICE_H */
