/* The documents of a Zarr view, in either format, with the fill conventions translated. */
#pragma once

#include "zarrfs/view/view.h"

/* Each returns an object that maps the names of a folder's documents to their contents. */
cJSON *zf_describe_group(const ZfGroup *group, int format);
cJSON *zf_describe_array(const ZfTiling *tiling, int format, const ZfViewOptions *options);

/* Moves a folder's documents into `listed`, which gathers the consolidated metadata. */
void zf_list_documents(cJSON *listed, const char *path, cJSON *documents, int format);

/* Adds the consolidated metadata to the root's documents. Takes `listed`. */
void zf_consolidate(cJSON *root_documents, cJSON *listed, int format);
