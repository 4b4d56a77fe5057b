/* Where a raster's cells lie, as the attributes of GDAL, rasterio, STAC and GeoZarr say it. */
#pragma once

#include "zarrfs/base/json.h"

/* The cell at (column, row) begins at x = a column + b row + c, y = d column + e row + f. */
typedef struct {
	double a, b, c, d, e, f;
} ZfTransform;

/* Cells of a raster. */
typedef struct {
	uint64_t column, row, width, height;
} ZfCells;

/* What one set of attributes says. */
typedef struct {
	bool has_transform, has_box, has_shape;
	ZfTransform transform;
	double box[4];   /* least x and y, then greatest */
	double shape[2]; /* rows and columns */
} ZfPlacement;

ZfPlacement zf_placement_read(const cJSON *attributes);

/* North up. With `is_node`, the box runs through the centres of the outer cells. */
ZfTransform zf_transform_of_box(const double box[4], ZfCells cells, bool is_node);

ZfTransform zf_transform_move(ZfTransform transform, double columns, double rows);

/* As GDAL's attribute GeoTransform has it. */
cJSON *zf_transform_to_gdal(const ZfTransform *transform);

/* Whether there is a transform that a cut would leave untrue; and its removal. */
bool zf_placement_has_transform(const cJSON *attributes);
void zf_placement_drop_transform(cJSON *attributes);

/*
 * Has `attributes` say of some cells what `stored` says of the whole raster. That has `transform`,
 * or NULL if that is not known, and then a box is removed.
 */
void zf_placement_move(cJSON *attributes, const cJSON *stored, const ZfTransform *transform,
                       ZfCells cells, bool is_node);
