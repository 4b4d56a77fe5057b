/*
 * What a job costs. Its seconds are rounds of parallel requests times the latency, plus its bytes
 * over the bandwidth, plus its connections, decoding and delivery, plus a penalty if its working
 * set does not fit.
 */
#pragma once

#include "zarrfs/cf/role.h"
#include "zarrfs/net/pace.h"
#include "zarrfs/plan/sample.h"

typedef enum { ZF_ONE_MAP, ZF_ONE_SERIES, ZF_SCAN, ZF_JOB_COUNT } ZfJob;

/* Times are in seconds, and rates in bytes a second. */
typedef struct {
	double latency, stream_rate, link_rate;
	double connect_seconds; /* that each new connection adds */
	double decode_rate;     /* of all cores together */
	ZfPace pace;
	uint64_t memory, spill;
	bool no_prefetch;
} ZfConditions;

/* What a job asks of the store, if every chunk stays at hand for as long as it is needed. */
typedef struct {
	double requests, bytes;
	double waits; /* in round trips, which prefetch does not hide */
	double decoded, delivered;
	double reads;      /* that reach the daemon */
	double kept_share; /* of each chunk that a tile needs */
} ZfTraffic;

typedef struct {
	double requests, bytes, seconds;
	uint64_t working_set; /* decoded bytes that must stay, for each chunk to be loaded once */
	enum { ZF_FITS, ZF_SPILLS, ZF_REPEATS } fate;
} ZfCost;

/* The elements that a job reads, in the middle of the array. False if it has no such thing. */
bool zf_job_box(ZfJob job, const ZfArray *array, const ZfRole *role, ZfBox *box);

/* The box of whole tiles around a box of elements, within the array. */
ZfBox zf_box_of_tiles(const ZfTiling *tiling, const ZfBox *box);

/* Of each chunk that a box touches, the share that its sections are; 1 if it has none. */
double zf_share_in_sections(const ZfArray *array, const ZfBox *box);

/* From the grids and a sample. `read` is whole tiles, or for a contiguous file any box. */
ZfTraffic zf_count_traffic(const ZfTiling *tiling, const ZfBox *read, const ZfSample *sample,
                           const ZfConditions *conditions);

/* `read` is what the reader takes from the file, tile after tile in row-major order. */
ZfCost zf_cost(const ZfTiling *tiling, const ZfBox *read, const ZfTraffic *traffic,
               const ZfConditions *conditions);

/* A --memory in which a working set fits, with room to prefetch. */
uint64_t zf_memory_for(uint64_t working_set);
