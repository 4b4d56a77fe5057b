/* How much to ask of a store at once: the user's limits, and what the network has shown. No I/O. */
#pragma once

#include "zarrfs/base/util.h"

#define ZF_SMALLEST_REQUEST (8 * ZF_MIB)
#define ZF_LARGEST_REQUEST (40 * ZF_MIB)
#define ZF_FIRST_WINDOW (8 * ZF_MIB) /* and bytes a second, until more have been seen */

typedef struct {
	uint64_t cores, connections;
	uint64_t request_size;   /* 0: as the latency and bandwidth suggest */
	uint64_t max_rate;       /* bytes a second, or 0 */
	bool opens_at_once;      /* a connection for each request of a burst */
	bool shares_connections; /* among hosts, so that a silent one cannot take them all */
	uint64_t timeout;        /* microseconds without progress */
} ZfNetOptions;

typedef struct {
	const struct ZfHost *host; /* if connections are shared out; otherwise NULL */
	uint64_t connections;      /* that the host may have at most */
	bool spares_handshakes;    /* by having fewer */
	uint64_t window; /* bytes under way, beyond which requests only delay each other */
	uint64_t request_size;
	uint64_t least_request; /* a request is rather made larger than this small */
	double rate,
	        stream_rate; /* bytes a second that have been seen: in all, and on one connection */
	double latency, request_time; /* seconds to the first byte and the last, if none queues */
	double recent_requests;       /* of which the older count for less */
} ZfPace;

/* Of so many connections, the most that one host may have. */
uint64_t zf_connections_of_host(const ZfNetOptions *options, uint64_t connections);

/* Before anything has been measured. */
ZfPace zf_first_pace(const ZfNetOptions *options);

/* From what one connection moves in the time to a first byte. */
uint64_t zf_request_size_for(double bytes_per_latency);

/* Over how many connections a burst of requests is soonest done, if each takes so many seconds. */
double zf_connections_for_burst(double requests, double request_time);

/* How many are worth their handshakes, while so many requests wait to be sent. */
double zf_useful_connections(const ZfPace *pace, uint64_t waiting);

/* Into how many requests of equal size so many adjacent bytes are best split. */
uint64_t zf_count_requests(const ZfPace *pace, uint64_t bytes);
