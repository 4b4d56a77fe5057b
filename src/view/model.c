#include "zarrfs/view/model.h"

#include <inttypes.h>

#include "zarrfs/base/util.h"
#include "zarrfs/cf/translate.h"

typedef struct {
	uint64_t shown, stored;
} Length;

typedef struct {
	ZfModel *model;
	GHashTable *roles;
	const ZfCfOptions *options;
	ZfSurvey *survey;
	int32_t dimension_count;
} Builder;

static void free_variable(void *data)
{
	ZfVariable *variable = data;

	g_ptr_array_unref(variable->attributes);
	g_free(variable);
}

static void free_scope(void *data)
{
	ZfScope *scope = data;

	g_ptr_array_unref(scope->dimensions);
	g_ptr_array_unref(scope->variables);
	g_ptr_array_unref(scope->groups);
	g_ptr_array_unref(scope->attributes);
	g_hash_table_destroy(scope->by_source);
	zf_names_free(scope->names);
	g_free(scope);
}

static ZfDimension *define(Builder *builder, ZfScope *scope, const char *name,
                           const char *source_name, Length length)
{
	ZfDimension *dimension = g_new(ZfDimension, 1);

	*dimension = (ZfDimension){ name, source_name, length.shown, length.stored,
		                    builder->dimension_count++ };
	g_ptr_array_add(scope->dimensions, dimension);
	if (!zf_is(name, source_name))
		zf_add_printf(builder->model->notes,
		              "dimension \"%s\" of length %" PRIu64 " is called \"%s\" in netCDF",
		              source_name, length.shown, name);
	if (length.shown > INT32_MAX)
		zf_add_printf(builder->model->warnings,
		              "dimension \"%s\" is longer than 2^31, which netCDF-Java misreads",
		              name);
	return dimension;
}

static Length length_of(const ZfArray *array, size_t d)
{
	return (Length){ array->shape[d], zf_array_stored_length(array, d) };
}

static bool has_length(const ZfDimension *dimension, Length length)
{
	return dimension && dimension->length == length.shown &&
	       dimension->stored_length == length.stored;
}

static ZfDimension *inherited(const ZfScope *scope, const char *name, Length length)
{
	ZfDimension *dimension = NULL;

	while (!dimension && (scope = scope->parent))
		dimension = g_hash_table_lookup(scope->by_source, name);
	return has_length(dimension, length) ? dimension : NULL;
}

static const ZfArray *coordinate_named(const ZfGroup *group, const char *name)
{
	const ZfArray *array = zf_group_find(group, name);

	return array && zf_array_is_axis(array) ? array : NULL;
}

/* The dimension of this name in the group: its coordinate's, else the first to be asked for. */
static ZfDimension *principal(Builder *builder, ZfScope *scope, const ZfGroup *group,
                              const char *name, Length length)
{
	ZfDimension *dimension = g_hash_table_lookup(scope->by_source, name);

	if (dimension)
		return dimension;

	const ZfArray *coordinate = coordinate_named(group, name);
	char *key = g_strdup(name);

	if (!zf_group_find(group, name))
		dimension = inherited(scope, name, length);
	if (!dimension)
		dimension =
		        define(builder, scope,
		               (zf_group_find_child(group, name) ? zf_names_invent : zf_names_get)(
		                       scope->names, name),
		               key, coordinate ? length_of(coordinate, 0) : length);
	g_hash_table_insert(scope->by_source, key, dimension);
	return dimension;
}

static ZfDimension *dimension_for(Builder *builder, ZfScope *scope, const ZfGroup *group,
                                  const char *name, Length length)
{
	ZfDimension *usual = principal(builder, scope, group, name, length);

	if (has_length(usual, length))
		return usual;

	g_autofree char *wish = g_strdup_printf("%s_%" PRIu64, name, length.stored);
	g_autofree char *key = g_strconcat("\xFF", wish, NULL); /* no name in JSON starts so */
	ZfDimension *odd = g_hash_table_lookup(scope->by_source, key);

	if (!odd) {
		odd = define(builder, scope, zf_names_invent(scope->names, wish),
		             usual->source_name, length);
		g_hash_table_insert(scope->by_source, g_steal_pointer(&key), odd);
		zf_add_printf(builder->model->warnings,
		              "/%s: dimension \"%s\" has the lengths %" PRIu64 " and %" PRIu64
		              "; netCDF calls the second \"%s\"",
		              group->path, name, usual->stored_length, length.stored, odd->name);
	}
	return odd;
}

bool zf_variable_has_length_dimension(const ZfVariable *variable)
{
	return variable->encoding.to.kind == ZF_BYTES && variable->encoding.to.size > 1;
}

static void add_dimensions(Builder *builder, ZfScope *scope, const ZfGroup *group,
                           ZfVariable *variable)
{
	const ZfArray *array = variable->array;

	for (size_t d = 0; d < array->rank && !array->is_padded_scalar; d++) {
		g_autofree char *name = zf_array_dimension(array, d);
		ZfDimension *dimension =
		        dimension_for(builder, scope, group, name, length_of(array, d));

		dimension->is_time |= d == variable->role->time;
		dimension->is_inner |= d > 0;
		if (array == coordinate_named(group, name) && dimension->name == variable->name &&
		    !zf_variable_has_length_dimension(variable))
			dimension->coordinate = variable;
		variable->dimensions[variable->rank++] = dimension;
	}
	if (zf_variable_has_length_dimension(variable)) {
		g_autofree char *name = g_strdup_printf("string%u", variable->encoding.to.size);
		ZfDimension *length = dimension_for(
		        builder, scope, group, name,
		        (Length){ variable->encoding.to.size, variable->encoding.to.size });

		length->is_inner = true;
		variable->dimensions[variable->rank++] = length;
	}
}

/* CDO and NCO follow no path, and take only spaces to part names. */
static char *plain_list(const ZfGroup *group, const char *list)
{
	g_auto(GStrv) words = g_strsplit_set(list, " \t\n,", -1);
	GString *plain = g_string_new(NULL);

	for (char **word = words; *word; word++) {
		const ZfArray *array = **word ? zf_group_follow(group, *word, NULL) : NULL;
		bool is_in_scope = array && zf_group_find_in_scope(group, array->name) == array;

		if (**word)
			g_string_append_printf(plain, "%s%s", plain->len ? " " : "",
			                       is_in_scope ? array->name : *word);
	}
	return g_string_free(plain, false);
}

static void translate_references(const Builder *builder, const ZfScope *scope, const ZfGroup *group,
                                 GPtrArray *attributes)
{
	for (const ZfNamingAttribute *kind = zf_naming_attributes; kind->attribute; kind++) {
		const char *list = zf_attributes_text(attributes, kind->attribute);

		if (!list)
			continue;

		g_autofree char *plain =
		        builder->options->as_stored ? g_strdup(list) : plain_list(group, list);
		g_autofree char *translated = zf_names_translate(scope->names, plain);

		zf_attributes_set_text(attributes, kind->attribute, translated);
	}
}

static void add_variable(Builder *builder, ZfScope *scope, const ZfGroup *group,
                         const ZfArray *array)
{
	g_autofree char *label = zf_array_label(array);
	ZfNotes notes = { builder->model->notes, label },
	        warnings = { builder->model->warnings, label };
	ZfVariable *variable = g_new(ZfVariable, 1);

	*variable = (ZfVariable){ zf_names_get(scope->names, array->name),
		                  array,
		                  g_hash_table_lookup(builder->roles, array),
		                  .attributes = zf_attributes_new(&array->node, &notes),
		                  .notes = notes,
		                  .warnings = warnings };
	if (!zf_translate(variable, builder->options, builder->survey)) {
		free_variable(variable);
		return;
	}
	if (!zf_is(variable->name, array->name))
		zf_note(&notes, "is called \"%s\" in netCDF", variable->name);
	if (!zf_names_its_dimensions(array) &&
	    cJSON_GetArraySize(zf_array_attribute(array, "_ARRAY_DIMENSIONS")) > 0)
		zf_note(&warnings, "_ARRAY_DIMENSIONS does not match the shape, and is ignored");
	add_dimensions(builder, scope, group, variable);
	g_ptr_array_add(scope->variables, variable);
	g_hash_table_insert(builder->model->by_array, (void *)array, variable);
}

static void reserve_names(ZfNames *names, const ZfGroup *group)
{
	ZF_EACH (ZfGroup, child, group->groups)
		zf_names_reserve(names, child->name);
	ZF_EACH (ZfArray, array, group->arrays) {
		zf_names_reserve(names, array->name);
		for (size_t d = 0; d < array->rank; d++)
			if (array->dimensions[d])
				zf_names_reserve(names, array->dimensions[d]);
	}
}

static ZfScope *add_scope(Builder *builder, const ZfScope *parent, const ZfGroup *group)
{
	g_autofree char *label = g_strconcat("/", group->path, NULL);
	ZfNotes notes = { builder->model->notes, label };
	ZfScope *scope = g_new(ZfScope, 1);

	*scope = (ZfScope){
		.name = parent ? zf_names_get(parent->names, group->name) : "",
		.parent = parent,
		.names = zf_names_new(),
		.by_source = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.dimensions = g_ptr_array_new_with_free_func(g_free),
		.variables = g_ptr_array_new_with_free_func(free_variable),
		.groups = g_ptr_array_new(),
		.attributes = zf_attributes_new(&group->node, &notes),
	};
	g_ptr_array_add(builder->model->scopes, scope);
	if (!zf_is(scope->name, group->name))
		zf_note(&notes, "is called \"%s\" in netCDF", scope->name);
	reserve_names(scope->names, group);
	ZF_EACH (ZfArray, array, group->arrays)
		add_variable(builder, scope, group, array);
	ZF_EACH (ZfVariable, variable, scope->variables)
		translate_references(builder, scope, group, variable->attributes);
	translate_references(builder, scope, group, scope->attributes);
	ZF_EACH (ZfGroup, child, group->groups)
		g_ptr_array_add(scope->groups, add_scope(builder, scope, child));
	return scope;
}

ZfModel *zf_model_new(const ZfDataset *dataset, GHashTable *roles, const ZfCfOptions *options,
                      ZfSurvey *survey)
{
	ZfModel *model = g_new(ZfModel, 1);
	Builder builder = { model, roles, options, survey };

	model->scopes = g_ptr_array_new_with_free_func(free_scope);
	model->by_array = g_hash_table_new(NULL, NULL);
	model->notes = g_ptr_array_new_with_free_func(g_free);
	model->warnings = g_ptr_array_new_with_free_func(g_free);
	add_scope(&builder, NULL, dataset->root);
	return model;
}

void zf_model_free(ZfModel *model)
{
	g_ptr_array_unref(model->scopes);
	g_hash_table_destroy(model->by_array);
	g_ptr_array_unref(model->notes);
	g_ptr_array_unref(model->warnings);
	g_free(model);
}
