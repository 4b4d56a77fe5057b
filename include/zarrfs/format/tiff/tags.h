/* What GeoTIFF and GDAL add to a TIFF's tags, as attributes. */
#pragma once

#include <tiffio.h>

#include "zarrfs/base/util.h"
#include "zarrfs/format/header.h"

/* The elements of a tag that libtiff has no name for; NULL unless it is there, and of this type. */
const void *zf_tiff_tag(TIFF *tiff, uint32_t tag, TIFFDataType type, uint32_t *count);

/* Where its cells lie, and in which system. */
void zf_tiff_add_place(TIFF *tiff, ZfDraft *draft, cJSON *attributes);

/* Its scale, offset, units and description; and the file's other items, for the group. */
void zf_tiff_add_metadata(TIFF *tiff, ZfDraft *draft, uint64_t bands, cJSON *attributes,
                          cJSON *of_group);
