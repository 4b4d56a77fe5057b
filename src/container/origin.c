#include "zarrfs/container/container.h"

ZfTargets *zf_origin_targets(ZfOrigin *origin, GError **error)
{
	if (!origin->targets)
		origin->targets = zf_targets_new(origin->store, &origin->options->reach,
		                                 origin->options->mountpoint, error);
	return origin->targets;
}
