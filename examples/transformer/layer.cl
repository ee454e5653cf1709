// The kernels of one Llama-style transformer layer. The host defines DIM, HEAD and CONTEXT.
//
// The fused kernels call the same functions in the same order, so the results agree to the last bit.
#pragma OPENCL FP_CONTRACT OFF

float inverse_rms(global const float *x)
{
	float sum = 0;
	for (int i = 0; i < DIM; i++)
		sum += x[i] * x[i];
	return rsqrt(sum / DIM + 1e-5f);
}

void rotate_pair(global float *vector, int pair, global const float2 *angles, int position)
{
	float2 turn = angles[position * (HEAD / 2) + pair % (HEAD / 2)], value = vload2(pair, vector);
	vstore2((float2)(value.x * turn.x - value.y * turn.y, value.x * turn.y + value.y * turn.x), pair, vector);
}

void store_pair(global float *cache, global const float *vector, int pair, int position)
{
	vstore2(vload2(pair, vector), pair, cache + position * DIM);
}

void score_head(global float *attention, global const float *q, global const float *keys, int head, int position)
{
	for (int past = 0; past <= position; past++) {
		float sum = 0;
		for (int i = head * HEAD; i < (head + 1) * HEAD; i++)
			sum += q[i] * keys[past * DIM + i];
		attention[head * CONTEXT + past] = sum * rsqrt((float)HEAD);
	}
}

void softmax_row(global float *row, int position)
{
	float top = row[0], sum = 0;
	for (int i = 1; i <= position; i++)
		top = fmax(top, row[i]);
	for (int i = 0; i <= position; i++)
		sum += row[i] = exp(row[i] - top);
	for (int i = 0; i <= position; i++)
		row[i] /= sum;
}

// Both versions use these.

kernel void project(global float *out, global const float *weights, global const float *in, int width)
{
	int row = get_global_id(0);
	float sum = 0;
	for (int i = 0; i < width; i++)
		sum += weights[row * width + i] * in[i];
	out[row] = sum;
}

kernel void mix_values(global float *out, global const float *attention, global const float *values, int position)
{
	int i = get_global_id(0);
	float sum = 0;
	for (int past = 0; past <= position; past++)
		sum += attention[i / HEAD * CONTEXT + past] * values[past * DIM + i];
	out[i] = sum;
}

kernel void swiglu(global float *gate, global const float *up)
{
	int i = get_global_id(0);
	gate[i] = gate[i] / (1 + exp(-gate[i])) * up[i];
}

// The plain version: a kernel for each step.

kernel void add_residual(global float *x, global const float *change)
{
	x[get_global_id(0)] += change[get_global_id(0)];
}

kernel void sum_squares(global float *scale, global const float *x)
{
	*scale = inverse_rms(x);
}

kernel void normalise(global float *out, global const float *x, global const float *gain, global const float *scale)
{
	int i = get_global_id(0);
	out[i] = x[i] * *scale * gain[i];
}

kernel void rope(global float *q, global float *k, global const float2 *angles, int position)
{
	rotate_pair(q, get_global_id(0), angles, position);
	rotate_pair(k, get_global_id(0), angles, position);
}

kernel void store_cache(global float *keys, global float *values, global const float *k, global const float *v,
			int position)
{
	store_pair(keys, k, get_global_id(0), position);
	store_pair(values, v, get_global_id(0), position);
}

kernel void score(global float *attention, global const float *q, global const float *keys, int position)
{
	score_head(attention, q, keys, get_global_id(0), position);
}

kernel void softmax(global float *attention, int position)
{
	softmax_row(attention + get_global_id(0) * CONTEXT, position);
}

// The fused version.

// One work-group.
kernel void add_and_normalise(global float *out, global float *x, global const float *change,
			      global const float *gain)
{
	local float scale;
	for (int i = get_local_id(0); i < DIM; i += get_local_size(0))
		x[i] += change[i];
	barrier(CLK_GLOBAL_MEM_FENCE);
	if (get_local_id(0) == 0)
		scale = inverse_rms(x);
	barrier(CLK_LOCAL_MEM_FENCE);
	for (int i = get_local_id(0); i < DIM; i += get_local_size(0))
		out[i] = x[i] * scale * gain[i];
}

kernel void rope_and_store(global float *q, global float *k, global const float *v, global float *keys,
			   global float *values, global const float2 *angles, int position)
{
	int pair = get_global_id(0);
	rotate_pair(q, pair, angles, position);
	rotate_pair(k, pair, angles, position);
	store_pair(keys, k, pair, position);
	store_pair(values, v, pair, position);
}

kernel void score_and_softmax(global float *attention, global const float *q, global const float *keys, int position)
{
	score_head(attention, q, keys, get_global_id(0), position);
	softmax_row(attention + get_global_id(0) * CONTEXT, position);
}
