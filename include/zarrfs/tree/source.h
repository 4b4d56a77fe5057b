/* Everything that the views are built from: read once, when the store is mounted, and then fixed.
 */
#pragma once

#include "zarrfs/tree/axes.h"
#include "zarrfs/view/model.h"

typedef struct {
	ZfDataset *dataset;
	ZfAxes *axes;
	GHashTable *roles;
	ZfModel *model;
	char *notes; /* what was omitted, renamed or converted, a line each */
} ZfSource;

/*
 * Blocks, checks the options against the store, and logs what the user should be warned of.
 * The engine may know its arrays even after a failure, so clear it only once the engine is freed.
 */
bool zf_source_open(ZfSource *source, const ZfServices *services, ZfEngine *engine,
                    bool use_consolidated, const ZfViewOptions *options, GError **error);
void zf_source_clear(ZfSource *source);
