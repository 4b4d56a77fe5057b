/*
 * The dataset in netCDF's terms, for the HDF5 and classic writers. docs/mapping.md gives the rules.
 * It borrows the dataset and the roles, and is immutable once built.
 */
#pragma once

#include "zarrfs/view/attributes.h"
#include "zarrfs/view/names.h"
#include "zarrfs/view/view.h"

#define ZF_MAX_NETCDF_RANK (ZF_MAX_RANK + 1) /* fixed-length text adds a dimension */

typedef struct ZfVariable ZfVariable;
typedef struct ZfScope ZfScope;

typedef struct {
	const char *name;
	char *source_name;
	uint64_t length, stored_length; /* a cut can make two dimensions equally long */
	int32_t id;                     /* unique in the model */
	const ZfVariable *coordinate;   /* or NULL */
	bool is_time;
	bool is_inner; /* some variable has it other than first */
} ZfDimension;

struct ZfVariable {
	const char *name;
	const ZfArray *array;
	const ZfRole *role;
	ZfEncoding encoding;
	ZfType type; /* a number, ZF_CHAR or ZF_STRING */
	size_t rank;
	const ZfDimension *dimensions[ZF_MAX_NETCDF_RANK];
	GPtrArray *attributes;
};

/* A group. */
struct ZfScope {
	const char *name;
	const ZfScope *parent;
	ZfNames *names;
	GHashTable *by_source; /* the dimensions that it uses, its own or not */
	GPtrArray *dimensions, *variables, *groups, *attributes;
};

typedef struct {
	GPtrArray *scopes;    /* the root first, and parents before their children */
	GHashTable *by_array; /* the variables */
	GPtrArray *notes, *warnings;
} ZfModel;

ZfModel *zf_model_new(const ZfDataset *dataset, GHashTable *roles, const ZfViewOptions *options);
void zf_model_free(ZfModel *model);

/* Whether the variable's last dimension counts the characters of fixed-length text. */
bool zf_variable_has_length_dimension(const ZfVariable *variable);
