/* The operations behind export.h. Each takes the subset, even if it fails. */
#pragma once

#include "zarrfs/export/export.h"

ZfOperation *zf_export_netcdf(const ZfQuestion *question, ZfSubset *subset, const ZfViewSpec *spec,
                              int level, GError **error);
ZfOperation *zf_export_store(const ZfQuestion *question, ZfSubset *subset, ZfPurpose purpose,
                             int level, GError **error);
ZfOperation *zf_export_table(const ZfQuestion *question, ZfSubset *subset, GError **error);
