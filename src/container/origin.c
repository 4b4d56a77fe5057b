#include "zarrfs/container/origin.h"

ZfTargets *zf_origin_targets(ZfOrigin *origin, GError **error)
{
	if (!origin->targets)
		origin->targets = zf_targets_new(origin->store, &origin->options->reach,
		                                 origin->options->mountpoint, error);
	return origin->targets;
}

void zf_origin_clear(ZfOrigin *origin)
{
	if (origin->targets)
		zf_targets_free(origin->targets);
	origin->targets = NULL;
}
