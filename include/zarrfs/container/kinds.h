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

/* From the header that a tier has. False with no error if none has that of the file as it is. */
bool zf_scanned_open_kept(ZfContainer *container, ZfOrigin *origin, GError **error);

ZfContainerOpen zf_kerchunk_parquet_open, zf_icechunk_1_open, zf_icechunk_2_open;
