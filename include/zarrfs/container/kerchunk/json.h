/* Parses a Kerchunk set in JSON, of version 0 or 1. */
#pragma once

#include "zarrfs/container/file.h"
#include "zarrfs/container/kerchunk/table.h"

/* Blocks. Fills the table, with the templates and "gen" worked out. */
bool zf_kerchunk_parse(ZfKerchunkTable *table, const ZfContainerFile *file, GError **error);
