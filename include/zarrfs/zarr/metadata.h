/* The document of one array, in either format. */
#pragma once

#include "zarrfs/zarr/storage.h"

/* A container may add this to a .zarray whose fill_value is null: what an absent chunk holds. */
#define ZF_UNSTATED_FILL "zarrfs_unstated_fill"

/* A member of the metadata of a variable that a scanner has found in a file. */
#define ZF_IS_OF_FILE "zarrfs_is_of_file"

ZfArray *zf_array_parse(const char *path, const char *name, const ZfNode *node, GError **error);

/* An NCZarr annotation such as "_nczarr_attr", wherever and however this writer put it. */
const cJSON *zf_node_annotation(const ZfNode *node, const char *name);

/* Fails if a v3 group has a field that must be understood, and is not. */
bool zf_check_group_fields(const ZfNode *group, GError **error);
