/* A container's store and options, and the stores that its references have led to. */
#pragma once

#include "zarrfs/store/targets.h"

typedef struct {
	bool no_consolidated;
	char *revision; /* or NULL */
	ZfReachOptions reach;
	const char *mountpoint; /* or NULL */
} ZfContainerOptions;

/* What outlasts a refresh. The owner sets the first two, which it lends. */
typedef struct {
	ZfStore *store;
	const ZfContainerOptions *options;
	ZfTargets *_Atomic targets; /* from the first container that has references on */
} ZfOrigin;

/* For the thread that opens containers. Blocks at the first call. */
ZfTargets *zf_origin_targets(ZfOrigin *origin, GError **error);

void zf_origin_clear(ZfOrigin *origin);
