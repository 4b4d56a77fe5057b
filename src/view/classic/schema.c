#include "zarrfs/view/classic/schema.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/view/file.h"

#define LARGEST_CDF2_FIELD (4 * ZF_GIB - 4)
#define MOST_EXAMINED (64 * ZF_MIB) /* of source chunks, for one variable */

typedef struct {
	ZfSchema *schema;
	const ZfScope *root;
	const ZfViewOptions *options;
	const ZfValues *values;
	GHashTable *axes; /* by dimension, or by the length of a string */
} Builder;

/* A length of 0 marks the record dimension, so only one dimension can be empty, and only first. */
static const ZfDimension *empty_records(const ZfScope *root)
{
	ZF_EACH (ZfDimension, dimension, root->dimensions)
		if (dimension->length == 0 && !dimension->is_inner)
			return dimension;
	return NULL;
}

static bool can_hold(const ZfVariable *variable, const ZfDimension *records)
{
	for (size_t d = 0; d < variable->rank; d++)
		if (variable->dimensions[d]->length == 0 && variable->dimensions[d] != records)
			return false;
	return true;
}

void zf_schema_note_omissions(const ZfModel *model, GPtrArray *notes)
{
	const ZfScope *root = model->scopes->pdata[0];
	const ZfDimension *records = empty_records(root);

	ZF_EACH (ZfScope, group, root->groups)
		zf_add_printf(notes, "/%s/: left out of classic.nc, whose format has no groups",
		              group->name);
	ZF_EACH (ZfVariable, variable, root->variables)
		if (!can_hold(variable, records))
			zf_add_printf(notes,
			              "%s: left out of classic.nc, whose format allows only one "
			              "empty dimension, and only first",
			              variable->name);
		else if (zf_type_is_wide_integer(variable->type) && variable->rank > 1 &&
		         !variable->role->is_coordinate)
			zf_add_printf(
			        notes,
			        "%s: 64-bit integers take CDF-5 in classic.nc; for GDAL and scipy, read it in classic/2/",
			        variable->name);
}

bool zf_schema_needs_values(const ZfModel *model)
{
	ZF_EACH (ZfVariable, variable, ((const ZfScope *)model->scopes->pdata[0])->variables)
		if (zf_type_is_wide_integer(variable->type) &&
		    (variable->role->is_coordinate || variable->rank == 0))
			return true;
	return false;
}

static const ZfAxis *add_axis(Builder *builder, const void *key, const char *name, uint64_t length)
{
	ZfAxis axis = { name, length, builder->schema->axes->len },
	       *kept = g_memdup2(&axis, sizeof axis);

	g_ptr_array_add(builder->schema->axes, kept);
	g_hash_table_insert(builder->axes, (void *)key, kept);
	return kept;
}

static const ZfAxis *length_axis(Builder *builder, const ZfArray *array)
{
	size_t longest = 1;

	for (uint64_t i = 0, count = zf_array_size(array); i < count; i++)
		longest = MAX(longest, zf_text_length(zf_array_string(array, i)));

	const void *key = GSIZE_TO_POINTER(2 * longest + 1); /* odd, unlike any pointer */
	const ZfAxis *axis = g_hash_table_lookup(builder->axes, key);
	g_autofree char *wish = g_strdup_printf("string%zu", longest);

	return axis ? axis
	            : add_axis(builder, key, zf_names_invent(builder->schema->names, wish),
	                       longest);
}

static void add_field(Builder *builder, const ZfVariable *variable)
{
	ZfField field = { variable, variable->type, variable->rank };

	for (size_t d = 0; d < variable->rank; d++)
		field.axes[d] = g_hash_table_lookup(builder->axes, variable->dimensions[d]);
	if (variable->type.kind == ZF_STRING) {
		field.type = ZF_CHAR;
		field.axes[field.rank++] = length_axis(builder, variable->array);
	}
	g_ptr_array_add(builder->schema->fields, g_memdup2(&field, sizeof field));
}

/* Records interleave the variables, so reading one touches all: use them only if asked. */
static void choose_records(Builder *builder, bool on_time)
{
	const ZfDimension *records = empty_records(builder->root);

	ZF_EACH (ZfDimension, dimension, builder->root->dimensions)
		if (!records && !dimension->is_inner &&
		    (builder->options->unlimited
		             ? zf_is(dimension->source_name, builder->options->unlimited)
		             : on_time && dimension->is_time))
			records = dimension;
	builder->schema->records = g_hash_table_lookup(builder->axes, records);
}

static bool check_records(const Builder *builder, GError **error)
{
	const char *wanted = builder->options->unlimited;

	ZF_EACH (ZfDimension, dimension, builder->root->dimensions)
		if (dimension->is_inner && zf_is(wanted, dimension->source_name))
			return zf_fail(
			        error, UNSUPPORTED,
			        "\"%s\" cannot be unlimited in the classic format, since a variable has another dimension before it",
			        wanted);
	return true;
}

static bool measure(ZfSchema *schema, GError **error)
{
	ZF_EACH (ZfField, field, schema->fields) {
		field->has_records = field->rank > 0 && field->axes[0] == schema->records;
		field->size = field->type.size;
		for (size_t d = field->has_records; d < field->rank; d++)
			if (!zf_product(&field->axes[d]->length, 1, field->size, &field->size))
				return zf_fail_file_too_large(error);
	}
	return true;
}

/* Only the variable that comes last in the file may be large. */
static bool check_sizes(ZfSchema *schema, GError **error)
{
	const ZfField *last = NULL;

	if (!measure(schema, error))
		return false;
	ZF_EACH (ZfAxis, axis, schema->axes)
		if (axis->length > INT32_MAX)
			return zf_fail(error, UNSUPPORTED, "dimension \"%s\" is too long",
			               axis->name);
	ZF_EACH (ZfField, field, schema->fields)
		last = !last || field->has_records >= last->has_records ? field : last;
	ZF_EACH (ZfField, field, schema->fields)
		if (field != last && field->size > LARGEST_CDF2_FIELD)
			return zf_fail(error, UNSUPPORTED, "%s is too large",
			               field->variable->name);
	return true;
}

/* A value must not turn into netCDF's default fill for int, which readers hide. */
static bool all_fit(ZfType from, const char *values, uint64_t count, ZfType to)
{
	for (uint64_t i = 0; i < count; i++) {
		ZfNumber number = zf_number_load(from, values + i * from.size);

		if (!zf_number_fits(to, number) || (number == -INT32_MAX && to.size < from.size))
			return false;
	}
	return true;
}

static ZfType widened(ZfType type)
{
	if (type.kind != ZF_UINT && !zf_type_is_wide_integer(type))
		return type;
	return type.size < 4 ? ZF_TYPE(INT, 2 * type.size) : ZF_TYPE(FLOAT, 8);
}

bool zf_schema_attribute_type(const ZfSchema *schema, const ZfField *field,
                              const ZfAttribute *attribute, ZfType *type)
{
	if (!zf_type_is_number(attribute->type)) {
		*type = ZF_CHAR;
		return true;
	}
	*type = field && attribute->follows_variable ? field->type
	        : schema->version == 2               ? widened(attribute->type)
	                                             : attribute->type;
	return all_fit(attribute->type, attribute->values, attribute->count, *type);
}

static bool check_attributes(const ZfSchema *schema, const ZfField *field, GError **error)
{
	ZfType type;

	ZF_EACH (ZfAttribute, attribute, field ? field->variable->attributes : schema->attributes)
		if (!zf_schema_attribute_type(schema, field, attribute, &type))
			return zf_fail(error, UNSUPPORTED, "attribute \"%s\" needs 64-bit integers",
			               attribute->name);
	return true;
}

/* Data variables are not downloaded just to choose a format, unless CDF-2 was asked for. */
static bool check_examinable(const Builder *builder, const ZfVariable *variable, GError **error)
{
	const ZfArray *array = variable->array;
	uint64_t bytes;

	return ((variable->role->is_coordinate || variable->rank == 0 ||
	         builder->options->classic == 2) &&
	        zf_product(array->grid, array->rank, MAX(array->chunk_bytes, 4 * ZF_KIB), &bytes) &&
	        bytes <= MOST_EXAMINED) ||
	       zf_fail(error, UNSUPPORTED, "%s holds 64-bit integers, too many to examine",
	               variable->name);
}

static bool narrow(const Builder *builder, ZfField *field, GError **error)
{
	const ZfType candidates[] = { ZF_TYPE(INT, 4), ZF_TYPE(FLOAT, 8) };
	const ZfVariable *variable = field->variable;
	g_autofree char *values = builder->values->load(builder->values->context, variable->array,
	                                                &variable->encoding, error);

	for (size_t i = 0; values && i < G_N_ELEMENTS(candidates); i++) {
		field->type = candidates[i];
		if (all_fit(variable->type, values, zf_array_size(variable->array), field->type) &&
		    check_attributes(builder->schema, field, NULL))
			return true;
	}
	return values && zf_fail(error, UNSUPPORTED, "%s needs 64-bit integers", variable->name);
}

/* _Unsigned has readers reinterpret the bits, which holds only at the stored width. */
static bool check_signedness(const ZfField *field, GError **error)
{
	const ZfVariable *variable = field->variable;

	return zf_type_equal(widened(variable->type), variable->type) ||
	       !zf_is(zf_attributes_text(variable->attributes, "_Unsigned"),
	              variable->type.kind == ZF_UINT ? "false" : "true") ||
	       zf_fail(error, UNSUPPORTED, "%s has an _Unsigned attribute", variable->name);
}

/* What metadata can rule out is checked first, so that values are loaded only when they matter. */
static bool fit_cdf2(Builder *builder, GError **error)
{
	ZfSchema *schema = builder->schema;

	schema->version = 2;
	ZF_EACH (ZfField, field, schema->fields) {
		field->type = widened(field->type);
		if (!check_attributes(schema, field, error) || !check_signedness(field, error) ||
		    (zf_type_is_wide_integer(field->variable->type) &&
		     !check_examinable(builder, field->variable, error)))
			return false;
	}
	if (builder->options->classic == 2 && !check_sizes(schema, NULL))
		choose_records(builder, true);
	if (!check_attributes(schema, NULL, error) || !check_sizes(schema, error))
		return false;
	ZF_EACH (ZfField, field, schema->fields)
		if (zf_type_is_wide_integer(field->variable->type) &&
		    !narrow(builder, field, error))
			return false;
	return measure(schema, error);
}

static bool choose_version(Builder *builder, GError **error)
{
	g_autoptr(GError) obstacle = NULL;

	if (builder->options->classic != 5 && fit_cdf2(builder, &obstacle))
		return true;
	/* A failure that may pass must not decide the format: every mount has to choose alike. */
	if (obstacle && (builder->options->classic == 2 || !zf_error_is(obstacle, UNSUPPORTED))) {
		g_propagate_prefixed_error(error, g_steal_pointer(&obstacle), "for CDF-2: ");
		return false;
	}
	builder->schema->version = 5;
	ZF_EACH (ZfField, field, builder->schema->fields)
		if (zf_type_is_number(field->type))
			field->type = field->variable->type;
	return measure(builder->schema, error);
}

ZfSchema *zf_schema_new(const ZfModel *model, const ZfViewOptions *options, const ZfValues *values,
                        GError **error)
{
	const ZfScope *root = model->scopes->pdata[0];
	const ZfDimension *empty = empty_records(root);
	g_autoptr(ZfSchema) schema = g_new(ZfSchema, 1);
	g_autoptr(GHashTable) axes = g_hash_table_new(NULL, NULL);
	Builder builder = { schema, root, options, values, axes };

	*schema = (ZfSchema){ 0, root->attributes, g_ptr_array_new_with_free_func(g_free),
		              g_ptr_array_new_with_free_func(g_free), .names = zf_names_new() };
	ZF_EACH (ZfDimension, dimension, root->dimensions) {
		zf_names_reserve(schema->names, dimension->name);
		if (dimension->length > 0 || dimension == empty)
			add_axis(&builder, dimension, dimension->name, dimension->length);
	}
	ZF_EACH (ZfVariable, variable, root->variables)
		if (can_hold(variable, empty))
			add_field(&builder, variable);
	choose_records(&builder, false);
	return check_records(&builder, error) && choose_version(&builder, error)
	               ? g_steal_pointer(&schema)
	               : NULL;
}

void zf_schema_free(ZfSchema *schema)
{
	g_ptr_array_unref(schema->axes);
	g_ptr_array_unref(schema->fields);
	zf_names_free(schema->names);
	g_free(schema);
}
