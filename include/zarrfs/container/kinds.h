/* The kinds of container. Each is given the store's answer for the key that marks it. */
#pragma once

#include "zarrfs/container/container.h"

/* False with no error says that the mark is not of this kind after all. */
typedef bool ZfContainerOpen(ZfContainer *container, ZfOrigin *origin, const ZfFetched *mark,
                             GError **error);

/* For these two, the mark is the file's first byte, or more. */
ZfContainerOpen zf_zip_open, zf_kerchunk_json_open;

/* Its mark is the file's first ZF_HEAD_SIZE bytes. */
ZfContainerOpen zf_scanned_open;

/* From the header of its twin, or of a tier. False with no error if none has that of the file. */
bool zf_scanned_open_kept(ZfContainer *container, ZfOrigin *origin, GError **error);

ZfContainerOpen zf_kerchunk_parquet_open, zf_icechunk_1_open, zf_icechunk_2_open;

/* Blocks. Of the origin's store, it takes only the name. */
bool zf_grib_open(ZfContainer *container, ZfOrigin *origin, const ZfGribOptions *options,
                  GError **error);

/* Gives a container all but its references from a format/header.h. Returns that, parsed. */
cJSON *zf_container_take_header(ZfContainer *container, GBytes *text, GError **error);
