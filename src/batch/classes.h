/*
 * classes.h
 *	  Numbers the combinations of values that a batch's rows have, without hashing.
 */
#ifndef ZM_CLASSES_H
#define ZM_CLASSES_H

#include "batch/vector.h"

/* With no more classes than this, a pass over the batch for each beats going row by row. */
#define ZM_FEW_CLASSES 12

typedef struct ZmClassifier
{
	int nvectors;
	int nclasses;			  /* they are numbered from 1 */
	struct ZmClassAxis *axes; /* one for each vector */

	/* The caller's note on each class, by its number.  Notes are zeroed when classes change. */
	void *notes;
	Size note_size;
	int room;
	int most;		  /* classes that there is memory for */
	int64 rows_since; /* the grid was made */
} ZmClassifier;

extern void zm_classifier_init(ZmClassifier *classifier, int nvectors,
							   Size note_size);
extern void zm_classifier_forget(ZmClassifier *classifier);
extern bool zm_classify(ZmClassifier *classifier, const ZmVector *vectors,
						const bool *mask, int count, uint32 *classes);

#endif /* ZM_CLASSES_H */
