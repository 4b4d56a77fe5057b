/*
 * The dataset in netCDF's terms, for the HDF5 and classic writers. docs/mapping.md gives the rules.
 * It borrows the dataset and the roles, and is immutable once built.
 */
#pragma once

#include "zarrfs/cf/names.h"
#include "zarrfs/view/view.h"

typedef struct ZfScope ZfScope;

typedef struct ZfDimension {
	const char *name;
	const char *source_name;        /* a key of a scope's `by_source` */
	uint64_t length, stored_length; /* a cut can make two dimensions equally long */
	int32_t id;                     /* unique in the model */
	const ZfVariable *coordinate;   /* or NULL */
	bool is_time;
	bool is_inner; /* some variable has it other than first */
} ZfDimension;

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

/* The survey has read the times that need it. */
ZfModel *zf_model_new(const ZfDataset *dataset, GHashTable *roles, const ZfCfOptions *options,
                      ZfSurvey *survey);
void zf_model_free(ZfModel *model);

/* Whether the variable's last dimension counts the characters of fixed-length text. */
bool zf_variable_has_length_dimension(const ZfVariable *variable);
