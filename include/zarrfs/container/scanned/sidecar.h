/* GDAL keeps what it could not write into a TIFF in a *sidecar*: metadata, a mask or a place. */
#pragma once

#include "zarrfs/container/container.h"

/* Refuses a file whose sidecar gives its values another meaning or place. Blocks. */
bool zf_check_sidecar(ZfContainer *container, const ZfOrigin *origin, const cJSON *header,
                      GError **error);
