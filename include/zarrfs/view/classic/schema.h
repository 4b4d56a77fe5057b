/* What a classic file holds of the root group, in which types, and whether that takes CDF-5. */
#pragma once

#include "zarrfs/view/model.h"

typedef struct {
	const char *name;
	uint64_t length;
	uint64_t id;
} ZfAxis;

typedef struct {
	const ZfVariable *variable;
	ZfType type;
	size_t rank;
	const ZfAxis *axes[ZF_MAX_NETCDF_RANK];
	bool has_records;
	uint64_t size; /* in bytes; of one record if it has them */
} ZfField;

typedef struct {
	int version;
	GPtrArray *attributes; /* borrowed */
	GPtrArray *axes, *fields;
	const ZfAxis *records; /* or NULL */
	ZfNames *names;
} ZfSchema;

/* Loads only those 64-bit integers whose values decide whether CDF-2 can hold them. */
ZfSchema *zf_schema_new(const ZfModel *model, const ZfViewOptions *options, const ZfValues *values,
                        GError **error);
void zf_schema_free(ZfSchema *schema);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfSchema, zf_schema_free)

/* The type of an attribute of `field`, or of the file if that is NULL. False if none is exact. */
bool zf_schema_attribute_type(const ZfSchema *schema, const ZfField *field,
                              const ZfAttribute *attribute, ZfType *type);

/* Adds a line for each thing that the classic file leaves out. */
void zf_schema_note_omissions(const ZfModel *model, GPtrArray *notes);

/* Whether choosing the format, where no option does, may have to load values. */
bool zf_schema_needs_values(const ZfModel *model);
