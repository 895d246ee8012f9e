/*
 * networks.c
 *	  The kind that tells which networks contain or lie within which, for inet and cidr.
 *
 * A value's extent runs from the first address of its network to the last, so that of
 * 10.1.2.3/16 is 10.1.0.0 to 10.1.255.255.  An IPv6 address is a whole key.  An IPv4
 * address is the top half of a high word, and in a last address the bottom half is all ones.
 */
#include "postgres.h"

#include <sys/socket.h>

#include "catalog/pg_type.h"
#include "utils/fmgroids.h"
#include "utils/inet.h"

#include "kinds/containment/extents.h"

#define IPV4 0
#define IPV6 1

/* The bits of a word that come after its first "bits", which may be any number. */
static inline uint64
host_mask(int bits)
{
	return bits >= 64 ? 0 : PG_UINT64_MAX >> Max(bits, 0);
}

static inline int
stored_length(const inet_struct *value)
{
	return (int) offsetof(inet_struct, ipaddr) +
		   (value->family == PGSQL_AF_INET ? 4 : 16);
}

static inline ZmExtent
extent_of_address(const inet_struct *value)
{
	const char *bytes = (const char *) value->ipaddr;
	ZmExtent extent = {IPV4};
	ZmKey address = {zm_load_big_endian(bytes, 4), 0};
	ZmKey hosts = {host_mask(value->bits), 0};

	if (value->family != PGSQL_AF_INET)
	{
		extent.family = IPV6;
		address = zm_key_load(ZM_KEY_UUID, bytes);
		hosts.low = host_mask(value->bits - 64);
	}
	extent.ends[0][ZM_LOWER] =
		(ZmKey){address.high & ~hosts.high, address.low & ~hosts.low};
	extent.ends[0][ZM_UPPER] =
		(ZmKey){address.high | hosts.high, address.low | hosts.low};
	return extent;
}

static ZmExtent
network_extent(const ZmColumn *column, Datum value)
{
	return extent_of_address(
		(const inet_struct *) VARDATA_ANY(DatumGetPointer(value)));
}

/* A key that never reverses the order of two inet values, which are in line. */
ZmKey
zm_network_sort_key(Datum value)
{
	ZmExtent extent = network_extent(NULL, value);
	ZmKey first = extent.ends[0][ZM_LOWER];

	return (ZmKey){(uint64) extent.family << 63 | first.high >> 1,
				   first.high << 63 | first.low >> 1};
}

static bool
networks_choose(const ZmColumn *column, const ZmChoice *choice, uint16 *params)
{
	return !choice->is_crowded &&
		   zm_class_overlaps_by(column, F_NETWORK_OVERLAP);
}

static int
networks_width(const ZmField *field)
{
	return field->column->input_type == INETOID ? zm_extents_width(field) : -1;
}

static bool
networks_take_operator(const ZmColumn *column, int strategy, Oid type)
{
	return type == INETOID &&
		   (strategy <= ZM_IS_WITHIN || strategy == ZM_STRICTLY_CONTAINS ||
			strategy == ZM_IS_STRICTLY_WITHIN);
}

/* Puts an end at the key or to one side of it; if "strictly", not at it. */
static void
limit(ZmRegion *region, ZmSide end, ZmSide side, ZmKey key, bool strictly)
{
	if (strictly)
		key = side == ZM_LOWER ? zm_key_after(key) : zm_key_before(key);
	zm_region_limit(region, 0, end, side, key, key);
}

/* Is there no key beyond this one, toward the given side? */
static bool
is_outermost(ZmKey key, ZmSide side)
{
	return side == ZM_LOWER ? !zm_key_less(ZM_KEY_MIN, key)
							: !zm_key_less(key, ZM_KEY_MAX);
}

static void *
networks_prepare(const ZmColumn *column, const ZmOwnTest *test)
{
	ZmExtent argument = network_extent(column, test->argument);
	const ZmKey *ends = argument.ends[0];
	bool contains =
		test->strategy == ZM_CONTAINS || test->strategy == ZM_STRICTLY_CONTAINS;
	bool strictly = test->strategy >= ZM_STRICTLY_CONTAINS;
	List *regions = NIL;

	/* Strict containment has a region for each end at which the two can differ. */
	for (int differs = ZM_LOWER; differs <= (int) strictly; differs++)
	{
		ZmRegion *region;

		if (strictly &&
			is_outermost(ends[differs], contains ? differs : !differs))
			continue;
		region = zm_add_region(&regions, argument.family);
		for (int end = ZM_LOWER; end <= ZM_UPPER; end++)
		{
			if (test->strategy == ZM_OVERLAPS)
				limit(region, end, !end, ends[!end], false);
			else
				limit(region, end, contains ? !end : end, ends[end],
					  strictly && end == differs);
		}
	}
	return regions;
}

/* The first or the last address among those that share so many bits with this one, with a mask. */
static inet *
end_of_network(const inet_struct *value, int shared, ZmSide side, int mask)
{
	inet *end = palloc0(sizeof(inet));

	memcpy(&end->inet_data, value, stored_length(value));
	SET_VARSIZE(end, VARHDRSZ + stored_length(value));
	end->inet_data.bits = (unsigned char) mask;
	for (int i = shared / BITS_PER_BYTE; i < ip_addrsize(end); i++)
	{
		int hosts = 0xFF >> Max(shared - i * BITS_PER_BYTE, 0);
		unsigned char *byte = &end->inet_data.ipaddr[i];

		*byte =
			(unsigned char) (side == ZM_LOWER ? *byte & ~hosts : *byte | hosts);
	}
	return end;
}

static List *
add_range(List *ends, const inet_struct *value, int shared, int shortest,
		  int longest)
{
	ends = lappend(ends, end_of_network(value, shared, ZM_LOWER, shortest));
	return lappend(ends, end_of_network(value, shared, ZM_UPPER, longest));
}

/*
 * What lies within a network is one range.  What contains it is one for each bit that is set in its
 * address: 10.1.0.0/16 lies within 0.0.0.0/0 to /4, 8.0.0.0/5 to /6, and 10.0.0.0/7 to /15.
 */
static List *
networks_ranges(const ZmOwnTest *test)
{
	const inet *argument = DatumGetInetPP(test->argument);
	const inet_struct *value = (const inet_struct *) VARDATA_ANY(argument);
	bool wants_larger = test->strategy != ZM_IS_WITHIN &&
						test->strategy != ZM_IS_STRICTLY_WITHIN;
	bool wants_smaller =
		test->strategy != ZM_CONTAINS && test->strategy != ZM_STRICTLY_CONTAINS;
	int shortest = value->bits + (test->strategy >= ZM_STRICTLY_CONTAINS);
	int longest = wants_smaller ? ip_maxbits(argument) : value->bits;
	List *ends = NIL;

	for (int first = 0, bits = 0; wants_larger && bits < value->bits; bits++)
	{
		if (bits + 1 == value->bits ||
			(value->ipaddr[bits / BITS_PER_BYTE] << bits % BITS_PER_BYTE &
			 0x80))
		{
			ends = add_range(ends, value, bits, first, bits);
			first = bits + 1;
		}
	}

	/* If no value can pass, any short range will do. */
	if (shortest <= longest || ends == NIL)
		ends = add_range(ends, value, value->bits, Min(shortest, longest),
						 longest);
	return ends;
}

static bool
networks_sift(const ZmColumn *column, const ZmOwnTest *test, const char *data,
			  int len)
{
	const inet_struct *value = (const inet_struct *) data;
	ZmExtent extent;

	if (len < 1 || len < stored_length(value))
		return true;
	extent = extent_of_address(value);
	return zm_extent_may_pass(test, &extent, 1);
}

static char *
address_text(int family, ZmKey key)
{
	inet address = {
		.inet_data = {family == IPV4 ? PGSQL_AF_INET : PGSQL_AF_INET6,
					  family == IPV4 ? 32 : 128}};

	memcpy(address.inet_data.ipaddr,
		   DatumGetPointer(zm_key_to_datum(ZM_KEY_UUID, key)),
		   sizeof(address.inet_data.ipaddr));
	SET_VARSIZE(&address, VARHDRSZ + stored_length(&address.inet_data));
	return zm_type_output(INETOID, InetPGetDatum(&address));
}

static char *
describe_networks(const ZmColumn *column, const ZmExtent *extent)
{
	return psprintf("%s .. %s",
					address_text(extent->family, extent->ends[0][ZM_LOWER]),
					address_text(extent->family, extent->ends[0][ZM_UPPER]));
}

const ZmExtentKind zm_networks_kind = {
	.kind = {.id = ZM_KIND_NETWORKS,
			 .name = "extents",
			 ZM_EXTENT_MEMBERS,
			 .choose = networks_choose,
			 .width = networks_width,
			 .takes_operator = networks_take_operator,
			 .prepare_own = networks_prepare,
			 .own_ranges = networks_ranges,
			 .sift = networks_sift},
	.families = {[IPV4] = {1, 1}, [IPV6] = {1, 2}},
	.extent_of = network_extent,
	.describe = describe_networks,
};
