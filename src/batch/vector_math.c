/*
 * vector_math.c
 *	  The server's commonest operators and casts, as loops over vectors.
 *
 * A loop raises no error.  If some row of the mask might overflow, divide by zero or need more
 * digits than a word has, the loop declines the batch, and the executor evaluates it.  Most loops
 * go over all the rows, since that vectorizes, and those that are out get meaningless results.
 */
#include "postgres.h"

#include <math.h>

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "batch/vector_math.h"

/* A float8 holds every integer up to this. */
#define EXACT_IN_FLOAT (INT64CONST(1) << 53)

static const struct
{
	const char *name;
	ZmOperation operation;
	bool is_true_if[3];
} operators[] = {
	{"+", ZM_ADD},
	{"-", ZM_SUBTRACT},
	{"*", ZM_MULTIPLY},
	{"/", ZM_DIVIDE},
	{"%", ZM_REMAINDER},
	{"<", ZM_COMPARE, {true, false, false}},
	{"<=", ZM_COMPARE, {true, true, false}},
	{"=", ZM_COMPARE, {false, true, false}},
	{"<>", ZM_COMPARE, {true, false, true}},
	{">=", ZM_COMPARE, {false, true, true}},
	{">", ZM_COMPARE, {false, false, true}},
};

static ZmDomain
domain_of(Oid type)
{
	switch (type)
	{
		case INT2OID:
		case INT4OID:
		case INT8OID:
			return ZM_OF_INTEGERS;
		case DATEOID:
		case TIMEOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			return ZM_OF_TIMES;
		case NUMERICOID:
			return ZM_OF_DECIMALS;
		case FLOAT4OID:
			return ZM_OF_FLOAT4;
		case FLOAT8OID:
			return ZM_OF_FLOAT8;
		default:
			return ZM_OF_OTHERS;
	}
}

static bool
describe_operator(const OpExpr *call, ZmOperator *op)
{
	Oid left = exprType(linitial(call->args));
	Oid right = exprType(llast(call->args));
	const char *name;

	op->from = domain_of(left);
	op->operands = call->args;
	if (call->opno >= FirstGenbkiObjectId || list_length(call->args) != 2 ||
		op->from == ZM_OF_OTHERS || op->from != domain_of(right) ||
		(op->from == ZM_OF_TIMES && left != right))
		return false;
	name = get_opname(call->opno);
	for (int i = 0; i < (int) lengthof(operators); i++)
	{
		if (strcmp(name, operators[i].name) != 0)
			continue;
		op->operation = operators[i].operation;
		memcpy(op->is_true_if, operators[i].is_true_if, sizeof(op->is_true_if));
		return op->operation == ZM_COMPARE || op->from == ZM_OF_INTEGERS ||
			   op->from == ZM_OF_FLOAT8 ||
			   (op->from == ZM_OF_DECIMALS && op->operation <= ZM_MULTIPLY);
	}
	return false;
}

static bool
describe_function(const FuncExpr *call, ZmOperator *op)
{
	switch (call->funcid)
	{
		case F_INT2_INT4:
		case F_INT2_INT8:
		case F_INT4_INT2:
		case F_INT4_INT8:
		case F_INT8_INT2:
		case F_INT8_INT4:
		case F_NUMERIC_INT2:
		case F_NUMERIC_INT4:
		case F_NUMERIC_INT8:
		case F_FLOAT8_INT2:
		case F_FLOAT8_INT4:
		case F_FLOAT8_INT8:
		case F_FLOAT8_FLOAT4:
		case F_FLOAT8_NUMERIC:
			op->operation = ZM_CAST;
			break;
		case F_FLOOR_FLOAT8:
			op->operation = ZM_FLOOR;
			break;
		case F_CEIL_FLOAT8:
		case F_CEILING_FLOAT8:
			op->operation = ZM_CEILING;
			break;
		case F_ROUND_FLOAT8:
		case F_INT4_FLOAT8:
		case F_INT8_FLOAT8:
			op->operation = ZM_ROUND;
			break;
		default:
			return false;
	}
	op->operands = call->args;
	op->from = domain_of(exprType(linitial(call->args)));
	return op->from != ZM_OF_OTHERS;
}

/* Has the expression's outermost call a loop?  Describes it if so. */
bool
zm_operator_of(const Expr *expr, ZmOperator *op)
{
	Oid type = exprType((const Node *) expr);
	int64 greatest = type == INT2OID   ? PG_INT16_MAX
					 : type == INT4OID ? PG_INT32_MAX
									   : PG_INT64_MAX;

	*op =
		(ZmOperator){.to = domain_of(type), .range = {-greatest - 1, greatest}};
	if (IsA(expr, OpExpr))
		return describe_operator((const OpExpr *) expr, op);
	return IsA(expr, FuncExpr) &&
		   describe_function((const FuncExpr *) expr, op);
}

static inline float8
as_float(int64 word)
{
	float8 value;

	memcpy(&value, &word, sizeof(value));
	return value;
}

static inline int64
as_word(float8 value)
{
	int64 word;

	memcpy(&word, &value, sizeof(word));
	return word;
}

/* Two operands of integers or decimals.  Each is multiplied by its factor, to bring it to the other's scale. */
typedef struct Pair
{
	const int64 *words[2];
	int64 factors[2];
} Pair;

/* Would the operation fit the range, for any operands within these bounds?  Gives the result's if so. */
static bool
result_fits(const ZmOperator *op, const Pair *pair, const ZmWordBounds *of,
			ZmWordBounds *result)
{
	*result = (ZmWordBounds){PG_INT64_MAX, PG_INT64_MIN};
	for (int corner = 0; corner < 4; corner++)
	{
		int64 a = corner & 1 ? of[0].greatest : of[0].least;
		int64 b = corner & 2 ? of[1].greatest : of[1].least;
		int64 c = 0;

		if (__builtin_mul_overflow(a, pair->factors[0], &a) ||
			__builtin_mul_overflow(b, pair->factors[1], &b) ||
			(op->operation == ZM_ADD && __builtin_add_overflow(a, b, &c)) ||
			(op->operation == ZM_SUBTRACT &&
			 __builtin_sub_overflow(a, b, &c)) ||
			(op->operation == ZM_MULTIPLY && __builtin_mul_overflow(a, b, &c)))
			return false;
		*result =
			(ZmWordBounds){Min(result->least, c), Max(result->greatest, c)};
	}
	return result->least >= op->range.least &&
		   result->greatest <= op->range.greatest;
}

ZM_VECTORIZED static void
combine_words(const ZmOperator *op, Pair pair, int count, int64 *restrict into)
{
	const uint64 *a = (const uint64 *) pair.words[0];
	const uint64 *b = (const uint64 *) pair.words[1];
	uint64 of_a = (uint64) pair.factors[0];
	uint64 of_b = (uint64) (op->operation == ZM_SUBTRACT ? -pair.factors[1]
														 : pair.factors[1]);
	int64 if_less = op->is_true_if[0];
	int64 if_equal = op->is_true_if[1];
	int64 if_greater = op->is_true_if[2];

	if (op->operation == ZM_MULTIPLY)
	{
		for (int i = 0; i < count; i++)
			into[i] = (int64) (a[i] * b[i]);
	}
	else if (op->operation != ZM_COMPARE)
	{
		for (int i = 0; i < count; i++)
			into[i] = (int64) (a[i] * of_a + b[i] * of_b);
	}
	else
	{
		for (int i = 0; i < count; i++)
		{
			int64 x = (int64) (a[i] * of_a);
			int64 y = (int64) (b[i] * of_b);

			into[i] = x < y ? if_less : x > y ? if_greater : if_equal;
		}
	}
}

/* A divisor of -1 can overflow, and is rare enough to leave to the executor. */
static bool
divide_words(ZmOperation operation, const ZmVector *operands, const bool *mask,
			 int count, int64 *into)
{
	for (int i = 0; i < count; i++)
	{
		int64 a = operands[0].words[i];
		int64 b = mask[i] ? operands[1].words[i] : 1;

		if (unlikely(b == 0 || b == -1))
			return false;
		into[i] = operation == ZM_DIVIDE ? a / b : a % b;
	}
	return true;
}

static bool
on_words(const ZmOperator *op, const ZmVector *operands, const bool *mask,
		 int count, int64 *into, ZmVector *result)
{
	Pair pair = {{operands[0].words, operands[1].words}, {1, 1}};
	int scale = Max(operands[0].scale, operands[1].scale);
	ZmWordBounds bounds[2];

	if (op->operation == ZM_DIVIDE || op->operation == ZM_REMAINDER)
		return divide_words(op->operation, operands, mask, count, into);
	if (op->operation == ZM_MULTIPLY)
		scale = operands[0].scale + operands[1].scale;
	if (scale > ZM_MAX_SCALE)
		return false;
	for (int i = 0; i < 2; i++)
	{
		bounds[i] = zm_vector_bounds(&operands[i], count);
		if (op->operation != ZM_MULTIPLY)
			pair.factors[i] = zm_powers_of_ten[scale - operands[i].scale];
	}

	/* The rows that are out may be the only ones that overflow. */
	result->has_bounds = result_fits(op, &pair, bounds, &result->bounds);
	for (int i = 0; !result->has_bounds && i < 2; i++)
		bounds[i] = zm_words_bounds(operands[i].words, mask, count);
	if (!result->has_bounds && !result_fits(op, &pair, bounds, &result->bounds))
		return false;
	combine_words(op, pair, count, into);
	if (op->to == ZM_OF_DECIMALS)
		result->scale = scale;
	return true;
}

/* Floats compare as their keys do, once -0 has become 0. */
static bool
compare_floats(const ZmOperator *op, const ZmVector *operands, int count,
			   int64 *into)
{
	int64 keys[2][ZM_BATCH_ROWS];

	for (int side = 0; side < 2; side++)
	{
		(void) zm_vector_keys(&operands[side],
							  op->from == ZM_OF_FLOAT4 ? ZM_KEY_FLOAT4
													   : ZM_KEY_FLOAT8,
							  count, keys[side]);
		for (int i = 0; i < count; i++)
			keys[side][i] += keys[side][i] == zm_key_to_int(ZM_KEY_MINUS_ZERO);
	}
	combine_words(op, (Pair){{keys[0], keys[1]}, {1, 1}}, count, into);
	return true;
}

/* The server raises an error for a result that is infinite, or that has become zero. */
static pg_attribute_always_inline bool
float_loop(ZmOperation operation, const int64 *a, const int64 *b,
		   const uint8 *mask, int count, int64 *restrict into)
{
	int64 doubts = 0;

	for (int i = 0; i < count; i++)
	{
		float8 x = as_float(a[i]);
		float8 y = as_float(b[i]);
		float8 z = operation == ZM_ADD		  ? x + y
				   : operation == ZM_SUBTRACT ? x - y
				   : operation == ZM_MULTIPLY ? x * y
											  : x / y;

		into[i] = as_word(z);
		doubts |=
			mask[i] &
			(((into[i] & PG_INT64_MAX) >= as_word(INFINITY)) |
			 ((operation >= ZM_MULTIPLY) & (z == 0) & (x != 0) & (y != 0)));
	}
	return doubts == 0;
}

ZM_VECTORIZED static bool
on_floats(ZmOperation operation, const int64 *a, const int64 *b,
		  const uint8 *mask, int count, int64 *into)
{
	if (operation == ZM_ADD)
		return float_loop(ZM_ADD, a, b, mask, count, into);
	if (operation == ZM_SUBTRACT)
		return float_loop(ZM_SUBTRACT, a, b, mask, count, into);
	if (operation == ZM_MULTIPLY)
		return float_loop(ZM_MULTIPLY, a, b, mask, count, into);
	return float_loop(ZM_DIVIDE, a, b, mask, count, into);
}

ZM_VECTORIZED static bool
round_floats(const ZmOperator *op, const int64 *words, const bool *mask,
			 int count, int64 *restrict into)
{
	float8 limit = (float8) Min(op->range.greatest, EXACT_IN_FLOAT);

	for (int i = 0; i < count; i++)
	{
		float8 value = as_float(words[i]);

		value = op->operation == ZM_FLOOR	  ? floor(value)
				: op->operation == ZM_CEILING ? ceil(value)
											  : rint(value);
		if (op->to == ZM_OF_FLOAT8)
			into[i] = as_word(value);
		else if (mask[i] && !(fabs(value) <= limit))
			return false;
		else
			into[i] = mask[i] ? (int64) value : 0;
	}
	return true;
}

/* The quotient of two exact floats is rounded correctly, as the server's conversion from text is. */
ZM_VECTORIZED static void
words_to_floats(const int64 *words, int scale, int count, int64 *restrict into)
{
	float8 divisor = (float8) zm_powers_of_ten[scale];

	for (int i = 0; i < count; i++)
		into[i] = as_word((float8) words[i] / divisor);
}

static bool
cast(const ZmOperator *op, const ZmVector *operand, const bool *mask, int count,
	 int64 *into, ZmVector *result)
{
	ZmWordBounds range = op->from == ZM_OF_DECIMALS
							 ? (ZmWordBounds){-EXACT_IN_FLOAT, EXACT_IN_FLOAT}
							 : op->range;
	ZmWordBounds bounds;

	if (op->from == ZM_OF_FLOAT4)
	{
		for (int i = 0; i < count; i++)
			into[i] = as_word(DatumGetFloat4((Datum) operand->words[i]));
		return true;
	}
	bounds = zm_vector_bounds(operand, count);
	if (bounds.least < range.least || bounds.greatest > range.greatest)
		bounds = zm_words_bounds(operand->words, mask, count);
	if (bounds.least < range.least || bounds.greatest > range.greatest)
		return false;
	if (op->to == ZM_OF_FLOAT8)
		words_to_floats(operand->words, operand->scale, count, into);
	else
	{
		result->words = operand->words;
		result->has_bounds = operand->has_bounds;
		result->bounds = operand->bounds;
	}
	return true;
}

/* Applies an operator to the mask's rows, or returns false if the executor must.  NULLs give NULL. */
bool
zm_operate(const ZmOperator *op, const ZmVector *operands, const bool *mask,
		   int count, ZmVectorSpace *space, ZmVector *result)
{
	bool present[ZM_BATCH_ROWS];
	int64 *into = space->words;

	*result = (ZmVector){op->to == ZM_OF_DECIMALS ? ZM_DECIMALS : ZM_DATUMS,
						 .words = into};
	for (int i = 0; i < list_length(op->operands); i++)
	{
		if (operands[i].form !=
			(op->from == ZM_OF_DECIMALS ? ZM_DECIMALS : ZM_DATUMS))
			return false;
		if (operands[i].nulls == NULL)
			continue;
		if (result->nulls == NULL)
		{
			result->nulls = memset(space->nulls, false, count);
			mask = memcpy(present, mask, count);
		}
		zm_mask_or(space->nulls, operands[i].nulls, count);
		zm_mask_and(present, operands[i].nulls, false, count);
	}

	if (op->operation == ZM_CAST)
		return cast(op, operands, mask, count, into, result);
	if (op->operation > ZM_CAST)
		return round_floats(op, operands->words, mask, count, into);
	if (op->from == ZM_OF_FLOAT8 && op->operation != ZM_COMPARE)
		return on_floats(op->operation, operands[0].words, operands[1].words,
						 (const uint8 *) mask, count, into);
	if (!(op->from >= ZM_OF_FLOAT4
			  ? compare_floats(op, operands, count, into)
			  : on_words(op, operands, mask, count, into, result)))
		return false;
	if (op->operation == ZM_COMPARE)
	{
		result->has_bounds = true;
		result->bounds = (ZmWordBounds){false, true};
	}
	return true;
}
