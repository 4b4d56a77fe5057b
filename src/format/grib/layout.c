#include "zarrfs/format/grib/layout.h"

#include <math.h>

#include "zarrfs/base/util.h"
#include "zarrfs/cf/role.h"
#include "zarrfs/format/header.h"

#define DATES "'units':'seconds since 1970-01-01 00:00:00','calendar':'proleptic_gregorian'"

/* An array that is being described. */
typedef struct {
	ZfScannedVariable array;
	GString *coordinates; /* that are not those of its dimensions; or NULL */
} Shape;

typedef struct {
	ZfGribLayout *layout;
	ZfDraft draft;
	GHashTable *heads, *taken;
	Shape leading; /* the dimensions that all variables begin with */
	const char *member, *vertices;
	GHashTable *levels; /* the names of their coordinates, by what those hold */
} Builder;

typedef struct {
	cJSON *description;
	ZfScannedVariable array;
	const char *mapping, *places[2];
} Grid;

/* From JSON with single quotes. */
static cJSON *parse(const char *quoted)
{
	g_autofree char *text = g_strdelimit(g_strdup(quoted), "'", '"');

	return zf_json_parse(text, strlen(text), NULL);
}

static void add_dimension(ZfScannedVariable *array, const char *name, uint64_t length,
                          uint64_t chunk)
{
	array->dimensions[array->rank] = name;
	array->chunk[array->rank] = chunk;
	array->shape[array->rank++] = length;
}

static void set_text(cJSON *attributes, const char *name, const char *text)
{
	zf_json_set(attributes, name, text && *text ? cJSON_CreateString(text) : NULL);
}

/* Takes the attributes and the contents. `codec` may be NULL. */
static void add_array(Builder *builder, ZfScannedVariable array, const char *codec,
                      cJSON *attributes, ZfGribContents contents)
{
	g_autoptr(cJSON) filters = codec ? parse(codec) : NULL;
	uint64_t fill = 0;

	if (array.type.kind == ZF_FLOAT)
		zf_number_store(array.type, NAN, &fill);
	array.fill = array.type.kind == ZF_STRING ? NULL : &fill;
	array.filters = filters;
	zf_draft_add_variable(&builder->draft, &array, attributes, cJSON_CreateObject());
	g_hash_table_insert(builder->layout->contents, g_strconcat(array.label, "/", NULL),
	                    g_memdup2(&contents, sizeof contents));
}

static void add_doubles(Builder *builder, ZfScannedVariable array, cJSON *attributes,
                        const double *values)
{
	uint64_t size;

	array.type = ZF_TYPE(FLOAT, 8);
	zf_product(array.shape, array.rank, sizeof *values, &size);
	add_array(builder, array, NULL, attributes,
	          (ZfGribContents){ ZF_AT_HAND, g_bytes_new(values, size) });
}

/* A scalar if it has one value, and is no axis. */
static void add_coordinate(Builder *builder, const char *name, const char *dimension,
                           cJSON *attributes, const double *values, size_t count)
{
	ZfScannedVariable array = { .label = name };

	if (dimension)
		add_dimension(&array, dimension, count, count);
	add_doubles(builder, array, attributes, values);
}

static double *as_doubles(const GArray *numbers, int64_t offset, int64_t divisor)
{
	double *values = g_new(double, numbers->len);

	for (guint i = 0; i < numbers->len; i++)
		values[i] = (double)(g_array_index(numbers, int64_t, i) + offset) / (double)divisor;
	return values;
}

static void add_leads(Builder *builder, const char *dimension)
{
	const GArray *leads = builder->layout->leads;
	cJSON *attributes = parse("{'standard_name':'forecast_period','long_name':'lead time'}");
	int64_t unit = 3600;

	for (guint i = 0; i < leads->len; i++)
		while (g_array_index(leads, int64_t, i) % unit != 0)
			unit /= 60;

	g_autofree double *values = as_doubles(leads, 0, unit);

	set_text(attributes, "units", unit == 3600 ? "hours" : unit == 60 ? "minutes" : "seconds");
	add_coordinate(builder, "lead", dimension, attributes, values, leads->len);
}

static void add_times(Builder *builder)
{
	const GArray *runs = builder->layout->runs, *leads = builder->layout->leads;
	const GArray *along = leads->len > 1 ? leads : runs, *other = leads->len > 1 ? runs : leads;
	cJSON *of_runs = parse("{'standard_name':'forecast_reference_time'," DATES "}");
	g_autofree double *starts = as_doubles(runs, 0, 1),
	                  *valid = as_doubles(along, g_array_index(other, int64_t, 0), 1);

	if (builder->layout->has_both_axes) {
		add_coordinate(builder, "time", "time", of_runs, starts, runs->len);
		add_leads(builder, "lead");
		add_dimension(&builder->leading.array, "time", runs->len, 1);
		add_dimension(&builder->leading.array, "lead", leads->len, 1);
		return;
	}
	add_coordinate(builder, "time", "time", parse("{'standard_name':'time'," DATES "}"), valid,
	               along->len);
	add_coordinate(builder, "reference_time", runs->len > 1 ? "time" : NULL, of_runs, starts,
	               runs->len);
	add_leads(builder, leads->len > 1 ? "time" : NULL);
	add_dimension(&builder->leading.array, "time", along->len, 1);
	g_string_append(builder->leading.coordinates, "reference_time lead");
}

/* As the codec vlen-utf8 has them. */
static void add_labels(Builder *builder)
{
	const GPtrArray *labels = builder->layout->labels;
	ZfScannedVariable array = { .label = builder->layout->label_name,
		                    .type = ZF_TYPE(STRING, sizeof(ZfText)) };
	GByteArray *bytes =
	        g_byte_array_append(g_byte_array_new(), (const guint8 *)&labels->len, 4);

	ZF_EACH (char, label, labels) {
		g_byte_array_append(bytes, (const guint8 *)&(uint32_t){ strlen(label) }, 4);
		g_byte_array_append(bytes, (const guint8 *)label, strlen(label));
	}
	add_dimension(&array, array.label, labels->len, labels->len);
	add_dimension(&builder->leading.array, array.label, labels->len, 1);
	add_array(builder, array, "[{'id':'vlen-utf8'}]", cJSON_CreateObject(),
	          (ZfGribContents){ ZF_AT_HAND, g_byte_array_free_to_bytes(bytes) });
}

static void add_members(Builder *builder)
{
	const GArray *members = builder->layout->members;
	g_autofree double *values = as_doubles(members, 0, 1);

	builder->member = zf_take_free_name(builder->taken, "member");
	add_coordinate(builder, builder->member, members->len > 1 ? builder->member : NULL,
	               parse("{'standard_name':'realization','units':'1'}"), values, members->len);
}

static bool are_distinct(const double *pairs, size_t count, size_t side)
{
	for (size_t i = 1; i < count; i++)
		if (!(pairs[2 * i + side] > pairs[2 * i - 2 + side]))
			return false;
	return true;
}

/* A layer goes by its first side, as in cfgrib, unless several have that in common. */
static void add_level_coordinate(Builder *builder, const ZfGribSeries *series, const char *name)
{
	const double *pairs = (const double *)series->levels->data;
	size_t count = series->levels->len;
	double share = are_distinct(pairs, count, 0) ? 0 : are_distinct(pairs, count, 1) ? 1 : 0.5;
	cJSON *attributes = cJSON_Duplicate(zf_json_get(series->names, "level"), true);
	g_autofree double *values = g_new(double, count);
	g_autofree char *of_bounds = g_strconcat(name, "_bnds", NULL);
	ZfScannedVariable bounds = { 0 };

	for (size_t i = 0; i < count; i++) {
		values[i] = pairs[2 * i] * (1 - share) + pairs[2 * i + 1] * share;
		if (pairs[2 * i] != pairs[2 * i + 1] && !bounds.label)
			bounds.label = zf_take_free_name(builder->taken, of_bounds);
	}
	set_text(attributes, "bounds", bounds.label);
	add_coordinate(builder, name, count > 1 ? name : NULL, attributes, values, count);
	if (count > 1)
		add_dimension(&bounds, name, count, count);
	add_dimension(&bounds, builder->vertices, 2, 2);
	if (bounds.label)
		add_doubles(builder, bounds, cJSON_CreateObject(), pairs);
}

/* NULL for one such as the surface, which has no number. */
static const char *find_levels(Builder *builder, const ZfGribSeries *series)
{
	const double *pairs = (const double *)series->levels->data;
	g_autofree char *attributes = zf_json_print(zf_json_get(series->names, "level"));
	g_autofree char *values =
	        g_base64_encode((const guchar *)pairs, series->levels->len * 2 * sizeof *pairs);
	g_autofree char *key = g_strconcat(attributes, values, NULL);
	const char *name = g_hash_table_lookup(builder->levels, key);

	if (name || (series->levels->len == 1 && pairs[0] == 0 && pairs[1] == 0 &&
	             !zf_json_get(zf_json_get(series->names, "level"), "positive")))
		return name;
	name = zf_take_free_name(builder->taken, zf_json_get_string(series->names, "level_type"));
	g_hash_table_insert(builder->levels, g_steal_pointer(&key), (void *)name);
	add_level_coordinate(builder, series, name);
	return name;
}

static void add_grid_axis(Builder *builder, Grid *grid, const cJSON *dimension)
{
	const char *name = zf_take_free_name(builder->taken, zf_json_get_string(dimension, "name"));
	uint64_t length = zf_json_get_count(dimension, "length"), count = 0;
	g_autofree double *values =
	        zf_json_get(dimension, "values") ? g_new0(double, length) : NULL;
	const cJSON *value;

	add_dimension(&grid->array, name, length, length);
	cJSON_ArrayForEach (value, zf_json_get(dimension, "values"))
		zf_json_to_double(value, &values[count++]);
	if (values)
		add_coordinate(builder, name, name,
		               cJSON_Duplicate(zf_json_get(dimension, "attributes"), true), values,
		               length);
}

static void add_grid(Builder *builder, Grid *grid, GBytes *head)
{
	static const char *const attributes[] = {
		"{'standard_name':'latitude','units':'degrees_north'}",
		"{'standard_name':'longitude','units':'degrees_east'}"
	};
	const cJSON *dimension, *mapping = zf_json_get(grid->description, "mapping");

	cJSON_ArrayForEach (dimension, zf_json_get(grid->description, "dimensions"))
		add_grid_axis(builder, grid, dimension);
	for (size_t i = 0; i < 2 && zf_json_get(grid->description, "has_places"); i++) {
		ZfScannedVariable array = grid->array;

		array.label = grid->places[i] =
		        zf_take_free_name(builder->taken, i ? "longitude" : "latitude");
		array.type = ZF_TYPE(FLOAT, 8);
		add_array(builder, array, "[{'id':'grib'}]", parse(attributes[i]),
		          (ZfGribContents){ i ? ZF_LONGITUDES : ZF_LATITUDES, g_bytes_ref(head) });
	}
	if (!mapping)
		return;
	grid->mapping = zf_take_free_name(builder->taken, "crs");
	add_array(builder, (ZfScannedVariable){ .label = grid->mapping, .type = ZF_TYPE(INT, 4) },
	          NULL, cJSON_Duplicate(mapping, true),
	          (ZfGribContents){ ZF_AT_HAND, g_bytes_new(&(int32_t){ 0 }, 4) });
}

/* A dimension if there are several, and otherwise a scalar. */
static void add_choice(Shape *shape, const char *name, uint64_t count)
{
	if (count > 1)
		add_dimension(&shape->array, name, count, 1);
	else if (name)
		g_string_append_printf(shape->coordinates, " %s", name);
}

static const char *add_periods(Builder *builder, const ZfGribVariable *variable)
{
	g_autofree char *name = g_strconcat(variable->name, "_period", NULL);
	ZfScannedVariable array = builder->leading.array;

	array.label = zf_take_free_name(builder->taken, name);
	array.type = ZF_TYPE(FLOAT, 8);
	add_dimension(&array, builder->vertices, 2, 2);
	add_array(builder, array, NULL, parse("{" DATES "}"),
	          (ZfGribContents){ ZF_PERIODS, NULL, variable });
	return array.label;
}

static void add_inventory(Builder *builder, ZfScannedVariable array, const ZfGribVariable *variable)
{
	g_autofree char *name = g_strconcat(variable->name, " inventory", NULL);
	cJSON *attributes = cJSON_CreateObject();

	array.label = name;
	array.type = ZF_TYPE(UINT, 1);
	for (size_t d = builder->leading.array.rank; d < array.rank; d++)
		array.chunk[d] = array.shape[d];
	set_text(attributes, ZF_INVENTORY_OF, variable->name);
	add_array(builder, array, NULL, attributes,
	          (ZfGribContents){ ZF_INVENTORY, NULL, variable });
}

static void add_variable(Builder *builder, const ZfGribVariable *variable, const Grid *grid)
{
	const ZfGribSeries *series = variable->series;
	g_autoptr(GString) coordinates = g_string_new(builder->leading.coordinates->str);
	Shape shape = { builder->leading.array, coordinates };
	cJSON *attributes = cJSON_Duplicate(zf_json_get(series->names, "attributes"), true);
	const cJSON *each;

	add_choice(&shape, series->has_members ? builder->member : NULL,
	           zf_count_members(builder->layout, variable));
	add_choice(&shape, find_levels(builder, series), series->levels->len);
	add_inventory(builder, shape.array, variable);
	for (size_t d = 0; d < grid->array.rank; d++)
		add_dimension(&shape.array, grid->array.dimensions[d], grid->array.shape[d],
		              grid->array.shape[d]);
	for (size_t i = 0; i < G_N_ELEMENTS(grid->places); i++)
		add_choice(&shape, grid->places[i], 1);
	cJSON_ArrayForEach (each, zf_json_get(grid->description, "attributes"))
		set_text(attributes, each->string, each->valuestring);
	set_text(attributes, "coordinates", g_strchug(coordinates->str));
	set_text(attributes, "grid_mapping", grid->mapping);
	set_text(attributes, ZF_PERIOD_BOUNDS,
	         series->has_periods ? add_periods(builder, variable) : NULL);
	zf_json_set(attributes, "_FillValue", zf_json_new_double(NAN));
	shape.array.label = variable->name;
	shape.array.type = ZF_TYPE(FLOAT, series->is_wide ? 8 : 4);
	add_array(builder, shape.array, "[{'id':'grib'}]", attributes,
	          (ZfGribContents){ ZF_FIELDS, NULL, variable });
	if (variable->period.copy > 0)
		zf_draft_note(&builder->draft,
		              "%s: only its place in a file tells it from another field",
		              variable->name);
}

static GBytes *find_head(const Builder *builder, uint64_t grid)
{
	ZF_EACH_KEY (GBytes, kind, builder->heads)
		if (((const ZfGribField *)g_bytes_get_data(kind, NULL))->grid == grid)
			return g_hash_table_lookup(builder->heads, kind);
	g_assert_not_reached();
}

static bool add_variables_of_grid(Builder *builder, uint64_t digest, GError **error)
{
	GBytes *head = find_head(builder, digest);
	g_autoptr(cJSON) description = zf_head_describe(head, ZF_GRIB_GRID, error);
	const char *lack = zf_json_get_string(description, "lack");
	Grid grid = { .description = description };

	if (!description)
		return false;
	if (!lack)
		add_grid(builder, &grid, head);
	ZF_EACH (ZfGribVariable, variable, builder->layout->found.variables) {
		if (variable->series->grid == digest && lack)
			zf_draft_omit(&builder->draft, variable->name, lack);
		else if (variable->series->grid == digest)
			add_variable(builder, variable, &grid);
	}
	return true;
}

static void free_contents(void *contents)
{
	g_bytes_unref(((ZfGribContents *)contents)->bytes);
	g_free(contents);
}

static int compare_by_most_levels(const void *a, const void *b)
{
	return ZF_ORDER((*(ZfGribSeries *const *)b)->levels->len,
	                (*(ZfGribSeries *const *)a)->levels->len);
}

/* The longest of a type gets its plain name. */
static void add_levels(Builder *builder)
{
	g_autoptr(GPtrArray) sorted = g_ptr_array_new();

	g_ptr_array_extend(sorted, builder->layout->found.series, NULL, NULL);
	g_ptr_array_sort(sorted, compare_by_most_levels);
	ZF_EACH (ZfGribSeries, series, sorted)
		find_levels(builder, series);
}

static bool add_all(Builder *builder, GError **error)
{
	static const char *const reserved[] = { "time", "lead", "reference_time" };
	const ZfGribLayout *layout = builder->layout;

	for (size_t i = 0; i < G_N_ELEMENTS(reserved); i++)
		g_hash_table_add(builder->taken, g_strdup(reserved[i]));
	if (layout->label_name && !g_hash_table_add(builder->taken, g_strdup(layout->label_name)))
		return zf_fail(error, USAGE,
		               "GRIB files have a \"%s\" already; choose another name",
		               layout->label_name);
	builder->vertices = zf_take_free_name(builder->taken, "bnds");
	zf_draft_add_group(&builder->draft, "", parse("{'Conventions':'CF-1.8'}"));
	add_times(builder);
	if (layout->label_name)
		add_labels(builder);
	if (layout->members->len > 0)
		add_members(builder);
	zf_name_grib_variables(&layout->found, builder->taken);
	add_levels(builder);
	for (guint i = 0; i < layout->found.grids->len; i++)
		if (!add_variables_of_grid(builder, g_array_index(layout->found.grids, uint64_t, i),
		                           error))
			return false;
	return !zf_image_has_failed(builder->draft.image) ||
	       zf_fail(error, UNSUPPORTED, "the fields have more metadata than the limit");
}

bool zf_grib_lay_out(ZfGribLayout *layout, GHashTable *heads, const char *note, GError **error)
{
	g_autoptr(ZfImage) nothing = zf_image_new(0, NULL);
	g_autoptr(GString) coordinates = g_string_new(NULL);
	g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
	                      levels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	Builder builder = { .layout = layout,
		            .draft = zf_draft_begin(nothing, "grib", true),
		            .heads = heads,
		            .taken = taken,
		            .leading.coordinates = coordinates,
		            .levels = levels };

	layout->contents = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_contents);
	if (note)
		zf_draft_note(&builder.draft, "%s", note);

	bool ok = add_all(&builder, error);

	layout->header = zf_draft_finish(&builder.draft);
	return ok;
}
